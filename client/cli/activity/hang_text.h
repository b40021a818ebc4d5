// Puts the verdicts of `rocprofctl hang` into words.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "client/activity/hang.h"

namespace rocprofd::cli {

std::string HangText(const activity::HangReport& report,
                     std::span<const activity::NodeAnswer> nodes, uint64_t threshold_ns,
                     bool stacks);

}  // namespace rocprofd::cli

// The JSON of `hang` and `top`.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "client/activity/hang.h"
#include "client/activity/top_frame.h"

namespace rocprofd::cli {

std::string HangJson(const activity::HangReport& report,
                     std::span<const activity::NodeAnswer> nodes, uint64_t threshold_ns);

// Returns the frame as one line.
std::string TopJson(const activity::TopFrame& frame);

}  // namespace rocprofd::cli

// The counters that a thread trace can stream.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/status.h"

namespace rocprofd::daemon {

// The id of an SQ event on one architecture. `name` is AMD's, in any letter case.
absl::StatusOr<uint32_t> FindSqCounter(std::string_view name, std::string_view architecture);

}  // namespace rocprofd::daemon

// Deadlines in the client are times of CLOCK_BOOTTIME.
#pragma once

#include <algorithm>
#include <cstdint>

#include "rocprofd/abi/clock.h"

namespace rocprofd::client {

// Returns 0 once the deadline has passed.
inline uint64_t TimeLeftNs(uint64_t deadline_ns) {
  return deadline_ns - std::min(deadline_ns, abi::BoottimeNs());
}

}  // namespace rocprofd::client

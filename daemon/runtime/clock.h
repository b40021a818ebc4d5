// The daemon's source of time. main() owns the system's, and tests supply one that they move by
// hand. Any thread may read it.
#pragma once

#include <cstdint>

#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {

// The due time of something that has nothing more to do.
inline constexpr uint64_t kNever = ~uint64_t{0};

class Clock {
 public:
  virtual ~Clock() = default;
  // CLOCK_BOOTTIME, on which all records and deadlines lie.
  virtual uint64_t NowNs() const { return abi::BoottimeNs(); }
  virtual uint64_t UnixNs() const { return abi::ReadNs(CLOCK_REALTIME); }
};

// The next multiple of `period_ns`. Periodic work that keeps to these shares the loop's wake-ups.
constexpr uint64_t NextMultiple(uint64_t now_ns, uint64_t period_ns) {
  return (now_ns / period_ns + 1) * period_ns;
}

// After() and Before() saturate instead of wrapping round.
constexpr uint64_t After(uint64_t time_ns, uint64_t span_ns) {
  return span_ns < kNever - time_ns ? time_ns + span_ns : kNever;
}
constexpr uint64_t Before(uint64_t time_ns, uint64_t span_ns) {
  return span_ns < time_ns ? time_ns - span_ns : 0;
}

}  // namespace rocprofd::daemon

// An allowance of the calling thread's CPU time, for one tenant's turn on the event loop. It lives
// on that thread's stack.
#pragma once

#include <cstdint>

#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {

// The budget counts CPU time and not wall time, or a tenant would pay for the time in which the
// daemon is descheduled.
class CpuBudget {
 public:
  explicit CpuBudget(int64_t ns) : ns_(ns) {}

  // The result is negative once the budget is overspent.
  int64_t RemainingNs() const {
    return ns_ - static_cast<int64_t>(abi::ReadNs(CLOCK_THREAD_CPUTIME_ID) - began_cpu_ns_);
  }
  // The wall clock is checked first, since reading it takes no system call.
  bool IsSpent() const {
    return static_cast<int64_t>(abi::BoottimeNs() - began_ns_) >= ns_ && RemainingNs() <= 0;
  }

 private:
  const int64_t ns_;
  const uint64_t began_ns_ = abi::BoottimeNs();
  const uint64_t began_cpu_ns_ = abi::ReadNs(CLOCK_THREAD_CPUTIME_ID);
};

}  // namespace rocprofd::daemon

// A wait with a time limit, for a condition whose change wakes nobody. Any thread may use it.
#pragma once

#include <unistd.h>

#include <cstdint>

#include "rocprofd/abi/clock.h"

namespace rocprofd::agent {

// Calls `done` every millisecond until it returns true. Returns false if `max_ms` passes first.
template <typename Condition>
bool PollUntil(int max_ms, Condition done) {
  const uint64_t deadline_ns = abi::BoottimeNs() + max_ms * uint64_t{1'000'000};
  for (; !done(); usleep(1000)) {
    if (abi::BoottimeNs() >= deadline_ns) return false;
  }
  return true;
}

}  // namespace rocprofd::agent

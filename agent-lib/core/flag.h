// A boolean that one thread sets, and that another waits for with a time limit.
#pragma once

#include <atomic>
#include <mutex>

#include "agent-lib/core/wakeup.h"

namespace rocprofd::agent {

class Flag {
 public:
  bool is_set() const { return is_set_; }
  void Clear() { is_set_ = false; }

  void Set() {
    const std::lock_guard lock(mutex_);
    is_set_ = true;
    wakeup_.NotifyAll();
  }

  void Wait(int max_ms) {
    std::unique_lock lock(mutex_);
    uint64_t now_ns = abi::ReadNs(CLOCK_MONOTONIC);
    const uint64_t deadline_ns = now_ns + max_ms * uint64_t{1'000'000};
    for (; !is_set_ && now_ns < deadline_ns; now_ns = abi::ReadNs(CLOCK_MONOTONIC)) {
      wakeup_.Await(lock, deadline_ns - now_ns);
    }
  }

 private:
  std::mutex mutex_;
  Wakeup wakeup_;
  std::atomic<bool> is_set_ = false;
};

}  // namespace rocprofd::agent

// Lets a thread sleep until another has news, or for a time that no step of the wall clock changes.
// The C++ library's timed waits do that only from glibc 2.30. Any thread may call it.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <ctime>
#include <mutex>

#include "rocprofd/abi/clock.h"

namespace rocprofd::agent {

class Wakeup {
 public:
  // Releases `lock` while it sleeps. The lock must guard the condition, and the caller must check
  // that again, since this may return early.
  void Await(std::unique_lock<std::mutex>& lock, uint64_t timeout_ns) {
    const timespec timeout{static_cast<time_t>(timeout_ns / abi::kNsPerSecond),
                           static_cast<long>(timeout_ns % abi::kNsPerSecond)};
    const uint32_t seen = count_;
    lock.unlock();
    const int callers_errno = errno;
    syscall(SYS_futex, &count_, FUTEX_WAIT_PRIVATE, seen, &timeout);
    errno = callers_errno;
    lock.lock();
  }

  void NotifyAll() {
    ++count_;
    syscall(SYS_futex, &count_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

 private:
  std::atomic<uint32_t> count_ = 0;
};

}  // namespace rocprofd::agent

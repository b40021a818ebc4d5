// Holds the Runtime of the latest hsa_init, and the lock that keeps hsa_shut_down from freeing the
// signals that a harvest is reading. The Agent owns it, and any thread may call it.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "agent-lib/core/poll_until.h"
#include "agent-lib/runtime.h"

namespace rocprofd::agent {

class CurrentRuntime {
 public:
  // Returns null between hsa_shut_down and the next hsa_init. The result may be used only under the
  // lock, or inside hsa_init.
  Runtime* get() const { return runtime_; }

  // Called inside hsa_init.
  void Set(std::unique_ptr<Runtime> runtime) {
    latest_ = std::move(runtime);
    runtime_ = latest_.get();
  }

  // Calls `work` under the lock, unless there is no runtime.
  template <typename Work>
  void With(Work work) {
    const std::lock_guard lock(mutex_);
    if (Runtime* runtime = runtime_) work(*runtime);
  }

  // Works like With(), but there is no runtime from then on.
  template <typename Work>
  void End(Work work) {
    const std::lock_guard lock(mutex_);
    if (Runtime* runtime = runtime_.exchange(nullptr)) work(*runtime);
  }

  std::unique_lock<std::mutex> Lock() { return std::unique_lock(mutex_); }

  // Gives up after `max_ms`, since a process must be able to exit or abort whoever has the lock.
  std::unique_lock<std::mutex> TryLock(int max_ms) {
    std::unique_lock lock(mutex_, std::defer_lock);
    PollUntil(max_ms, [&] { return lock.try_lock(); });
    return lock;
  }

 private:
  std::mutex mutex_;
  std::atomic<Runtime*> runtime_ = nullptr;
  // The Runtime outlives hsa_shut_down until the next hsa_init, since the runtime's own thread may
  // still be on its way into one of our handlers.
  std::unique_ptr<Runtime> latest_;
};

}  // namespace rocprofd::agent

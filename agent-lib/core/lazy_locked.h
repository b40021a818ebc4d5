// An object that is made at its first use, with the mutex that guards it. Any thread may use it.
//
// It is a member of ProcessState, where all zeros must be a valid state: a forked child then finds
// the mutex free and no object. The object is never destroyed.
#pragma once

#include <atomic>
#include <mutex>

namespace rocprofd::agent {

template <typename Object>
class LazyLocked {
 public:
  // Takes no lock, so that a caller with nothing to remove need not make the object.
  bool exists() const { return object_ != nullptr; }

  // Calls `work` with the object, under the lock. It may throw std::bad_alloc.
  template <typename Work>
  void With(Work work) {
    const std::lock_guard lock(mutex_);
    if (object_ == nullptr) object_ = new Object;
    work(*object_.load());
  }

 private:
  std::mutex mutex_;
  std::atomic<Object*> object_ = nullptr;
};

}  // namespace rocprofd::agent

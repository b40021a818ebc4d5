// Held by any thread while it has the runtime create a queue. ROCr 7 adds a new queue to a list
// without a lock, so a queue of the agent's must never be created beside one of the application's.
#pragma once

#include <utility>

#include "agent-lib/core/thread_state.h"

namespace rocprofd::agent {

class QueueCreationLock {
 public:
  QueueCreationLock() {
    if (!is_nested_) g_process.queue_creation_mutex.lock();
  }
  QueueCreationLock(const QueueCreationLock&) = delete;
  ~QueueCreationLock() {
    g_thread.is_creating_queue = is_nested_;
    if (!is_nested_) g_process.queue_creation_mutex.unlock();
  }

 private:
  // An earlier tool may answer one of the calls by making another.
  const bool is_nested_ = std::exchange(g_thread.is_creating_queue, true);
};

}  // namespace rocprofd::agent

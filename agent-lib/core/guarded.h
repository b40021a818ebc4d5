// Keeps the agent's own troubles, and its own system calls, from an application's thread.
#pragma once

#include <pthread.h>

#include "agent-lib/core/log.h"

namespace rocprofd::agent {

// A call that cannot be cancelled without the agent must not become a cancellation point with it.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before_); }
  NoCancellation(const NoCancellation&) = delete;
  ~NoCancellation() { pthread_setcancelstate(before_, &before_); }

 private:
  int before_ = PTHREAD_CANCEL_ENABLE;
};

// Runs bookkeeping that allocates or waits. If memory runs out, the application must not hear of it
// from us.
template <typename Work>
void Guarded(Work&& work) noexcept {
  const NoCancellation no_cancellation;
  try {
    work();
  } catch (...) {
    Log("out of memory; some records will be incomplete");
  }
}

}  // namespace rocprofd::agent

// Has exit() switch the trace hardware off and deliver the data, before what that needs is gone.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "agent-lib/hsa/runtime.h"

namespace rocprofd::agent {

// Handlers run in the reverse order of their registration. So each library that a trace needs has
// one of these, which is registered after that library's static destructors. For any thread.
class FinishAtExit {
 public:
  // Only a process's first call counts.
  void Register() {
    const pid_t pid = getpid();
    if (registered_by_.exchange(pid) == pid) return;
    tracing_process_ = pid;
    std::atexit([] {
      if (tracing_process_ == getpid()) g_runtime->thread_traces.Finish();
    });
  }

 private:
  static inline constinit std::atomic<pid_t> tracing_process_ = 0;  // Not a forked child.
  std::atomic<pid_t> registered_by_ = 0;
};

}  // namespace rocprofd::agent

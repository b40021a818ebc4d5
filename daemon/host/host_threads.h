// What a process's threads are blocked in, from /proc. Nothing here stops a thread, but a read may
// block, so it is for a worker.
#pragma once

#include <cstdint>
#include <optional>

#include "daemon/host/identity.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// Fills in `threads`, `runs_python` and `error`.
v1::Host ReadHostThreads(const ProcessIdentity& process);

// Two running counts of what a process has written.
struct WrittenBytes {
  static std::optional<WrittenBytes> Read(pid_t pid);
  uint64_t Since(const WrittenBytes& earlier) const;

  uint64_t by_calls = 0;    // Grows as each call returns.
  uint64_t to_storage = 0;  // Grows during a long call too, and by mapped files, but not on tmpfs.
};

}  // namespace rocprofd::daemon

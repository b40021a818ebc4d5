// EndWatch learns how a process ends, although only its parent may wait for it. The process's
// producer and whoever records it share one, on the event loop's thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/unique_fd.h"
#include "daemon/node/identity.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

class EndWatch {
 public:
  explicit EndWatch(const ProcessId& process);

  // Asks the kernel, and returns whether the process has ended. Call it soon after the end: before
  // Linux 6.15, the kernel forgets the cause as soon as the parent has been told.
  bool Look();
  // For a process that had its agent to the end. `exit_status` is what it passed to exit(), if it
  // called that, and counts only if the kernel has forgotten.
  void NoteAgentsWord(std::optional<uint8_t> exit_status_untrusted);

  // As wait() gives it, if it is known.
  std::optional<int> wait_status() const { return wait_status_; }
  // Nothing unless the process has ended, and otherwise than with status 0.
  std::optional<v1::Death> death() const;

 private:
  const ProcessId process_;
  UniqueFd pidfd_;
  // The file in which the kernel counts the OOM killer's victims in the process's cgroup.
  std::string oom_file_;
  uint64_t earlier_oom_kills_ = 0;
  std::optional<uint64_t> ended_ns_;
  std::optional<int> wait_status_;
  bool out_of_memory_ = false;
  bool skipped_exit_ = false;
};

}  // namespace rocprofd::daemon

// Why a process does not answer, and how it ended, by the kernel's word.
#pragma once

#include <cstdint>

#include "base/unique_fd.h"
#include "daemon/node/identity.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// STOPPED, TRACED or FROZEN; SILENT if it is none of these.
v1::ProcessActivity::State WhySilent(const ProcessId& process);

uint64_t StartTimeNs(const ProcessId& process);

// Learns how a process ends, although only its parent may wait for it.
class EndWatch {
 public:
  explicit EndWatch(const ProcessId& process);

  // For when its agent has gone. Sets the cause, unless the kernel has forgotten it: before Linux
  // 6.15, it does so as soon as the parent has been told.
  void Explain(v1::Ending& ending) const;

 private:
  ProcessId process_;
  UniqueFd pidfd_;
};

}  // namespace rocprofd::daemon

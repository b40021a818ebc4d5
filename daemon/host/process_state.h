// Asks the kernel why a process does not answer, and when it started.
#pragma once

#include <cstdint>

#include "daemon/host/identity.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// Returns STOPPED, TRACED or FROZEN, or SILENT if the process is none of those.
v1::ProcessActivity::State WhySilent(const ProcessId& process);

uint64_t StartTimeNs(const ProcessId& process);

}  // namespace rocprofd::daemon

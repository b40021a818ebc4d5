// Why a process does not answer, and how it ended, by the kernel's word.
#pragma once

#include <cstdint>

#include "daemon/host/identity.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// STOPPED, TRACED or FROZEN; SILENT if it is none of these.
v1::ProcessActivity::State WhySilent(const ProcessId& process);

uint64_t StartTimeNs(const ProcessId& process);

}  // namespace rocprofd::daemon

// Why a process does not answer, and how it ended, by the kernel's word.
#pragma once

#include <cstdint>

#include "daemon/node/end_watch.h"
#include "daemon/node/identity.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// STOPPED, TRACED or FROZEN; SILENT if it is none of these.
v1::ProcessActivity::State WhySilent(const ProcessId& process);

uint64_t StartTimeNs(const ProcessId& process);

// For when its agent has gone.
v1::Ending EndingOf(const ProcessId& process, const EndWatch& watch);

}  // namespace rocprofd::daemon

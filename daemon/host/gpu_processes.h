// Finds the processes that use a GPU, and describes them to clients.
#pragma once

#include <optional>
#include <vector>

#include "daemon/host/identity.h"
#include "rocprofd/v1/activity.pb.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// The processes that have the GPU driver open.
std::vector<pid_t> GpuProcesses();
bool HasDriverOpen(pid_t pid);
// The GPUs on which the process has queues.
std::vector<uint32_t> GpusOfProcess(pid_t pid);
uint64_t VramUsedBy(pid_t pid, uint32_t gpu_id);

// The GPUs on which the process has queues or VRAM. Returns nothing if the driver does not know the
// process.
std::optional<std::vector<v1::GpuHolding>> HoldingsOf(pid_t pid);

// The description lacks the command, which callers add where it is needed.
v1::Process Describe(const ProcessIdentity& process, uint64_t agent_instance);

}  // namespace rocprofd::daemon

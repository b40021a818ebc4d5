// Finds the processes that use a GPU, and describes them to clients.
#pragma once

#include <vector>

#include "daemon/node/identity.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// The processes that have the GPU driver open.
std::vector<pid_t> GpuProcesses();
// The GPUs on which one of them has queues.
std::vector<uint32_t> GpusOfProcess(pid_t pid);

v1::Process Describe(const ProcessIdentity& process, uint64_t agent_instance);
v1::Process DescribeWithoutAgent(const ProcessIdentity& process);

}  // namespace rocprofd::daemon

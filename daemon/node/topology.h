// Finds GPUs and their processes in sysfs. The daemon never opens /dev/kfd: that would keep an
// MI300 from being repartitioned.
#pragma once

#include <string>
#include <vector>

#include "daemon/node/identity.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// Reads afresh, since GPUs can be repartitioned or disappear.
v1::Node ReadNode(const std::string& sysfs = "/sys");

// By index, gpu_id, PCI address or UUID, in any letter case.
absl::StatusOr<const v1::Gpu*> FindGpu(const v1::Node& node, std::string_view name);

// The processes that have the GPU driver open.
std::vector<pid_t> GpuProcesses();
// The GPUs on which one of them has queues.
std::vector<uint32_t> GpusOfProcess(pid_t pid);

v1::ClockPair ReadClocks();

v1::Process Describe(const ProcessIdentity& process, uint64_t agent_instance);
v1::Process DescribeWithoutAgent(const ProcessIdentity& process);

}  // namespace rocprofd::daemon

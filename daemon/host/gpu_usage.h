// A GPU's load, memory, power and temperature, from the amdgpu driver's files.
#pragma once

#include <cstdint>
#include <vector>

#include "rocprofd/v1/activity.pb.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// One for each of the node's GPUs, in order. Blocks for at most `timeout_ns`, so it is not for the
// loop's thread. The driver can hold a read for ever when a GPU hangs: that GPU is `unresponsive`,
// and costs one waiting thread however often it is asked.
std::vector<v1::GpuUsage> ReadGpuUsage(const v1::Node& node, uint64_t timeout_ns);

}  // namespace rocprofd::daemon

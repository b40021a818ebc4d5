// Finds GPUs in sysfs. The daemon never opens /dev/kfd: that would keep an MI300 from being
// repartitioned.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "daemon/runtime/clock.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// Reads afresh, since GPUs can be repartitioned or disappear.
v1::Node ReadNode(const std::string& sysfs = "/sys");

// Finds a GPU by index, gpu_id, PCI address or UUID, in any letter case.
absl::StatusOr<const v1::Gpu*> FindGpu(const v1::Node& node, std::string_view name);

// Returns the gpu_id of each GPU. A failure to look, as for lack of descriptors, is an error and
// not an empty list.
absl::StatusOr<std::vector<uint32_t>> ListGpuIds();

v1::ClockPair ReadClocks(const Clock& clock = {});

}  // namespace rocprofd::daemon

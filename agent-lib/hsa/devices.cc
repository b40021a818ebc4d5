#include "agent-lib/hsa/devices.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <memory>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::agent {
namespace {

constexpr int kDriverUidAttribute = 0xA112;  // Not in ROCm 5.2.

using File = std::unique_ptr<FILE, int (*)(FILE*)>;

File OpenNodeFile(unsigned node, const char* name) {
  char path[128];
  std::snprintf(path, sizeof path, "/sys/class/kfd/kfd/topology/nodes/%u/%s", node, name);
  return {std::fopen(path, "re"), std::fclose};
}

uint32_t Attribute(hsa_agent_t agent, int attribute) {
  uint32_t value = 0;
  NEXT(hsa_agent_get_info)(agent, static_cast<hsa_agent_info_t>(attribute), &value);
  return value;
}

// By PCI address: the runtime renumbers nodes when it may not open some GPUs.
uint32_t FindGpuIdInSysfs(hsa_agent_t agent) {
  for (unsigned node = 0;; ++node) {
    const File id_file = OpenNodeFile(node, "gpu_id");
    if (!id_file) return 0;
    uint32_t gpu_id = 0;
    const File properties = OpenNodeFile(node, "properties");
    if (std::fscanf(id_file.get(), "%u", &gpu_id) != 1 || gpu_id == 0 || !properties) continue;
    std::map<std::string, uint64_t> values;
    char name[64];
    for (uint64_t value; std::fscanf(properties.get(), "%63s %" SCNu64, name, &value) == 2;) {
      values[name] = value;
    }
    if (values["domain"] == Attribute(agent, HSA_AMD_AGENT_INFO_DOMAIN) &&
        values["location_id"] == Attribute(agent, HSA_AMD_AGENT_INFO_BDFID)) {
      return gpu_id;
    }
  }
}

Device Describe(hsa_agent_t agent) {
  Device device{agent};
  if (Attribute(agent, HSA_AGENT_INFO_DEVICE) != HSA_DEVICE_TYPE_GPU) return device;
  device.gpu_id = Attribute(agent, kDriverUidAttribute);
  if (device.gpu_id == 0) device.gpu_id = FindGpuIdInSysfs(agent);
  char name[65] = {};
  NEXT(hsa_agent_get_info)(agent, HSA_AGENT_INFO_NAME, name);
  device.architecture = name;
  auto add_pool = [](hsa_amd_memory_pool_t pool, void* pools) {
    Guarded([&] { static_cast<std::vector<uint64_t>*>(pools)->push_back(pool.handle); });
    return HSA_STATUS_SUCCESS;
  };
  NEXT(hsa_amd_agent_iterate_memory_pools)(agent, add_pool, &device.pools);
  return device;
}

}  // namespace

Devices::Devices() {
  auto add = [](hsa_agent_t agent, void* devices) {
    Guarded([&] { static_cast<std::vector<Device>*>(devices)->push_back(Describe(agent)); });
    return HSA_STATUS_SUCCESS;
  };
  NEXT(hsa_iterate_agents)(add, &devices_);
  NEXT(hsa_system_get_info)(HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &system_ticks_per_second_);
}

const Device& Devices::Of(hsa_agent_t agent) const {
  for (const Device& device : devices_) {
    if (device.agent.handle == agent.handle) return device;
  }
  return blank_;
}

const Device* Devices::FindGpu(uint32_t gpu_id) const {
  const auto gpu = std::ranges::find(devices_, gpu_id, &Device::gpu_id);
  return gpu != devices_.end() ? &*gpu : nullptr;
}

uint32_t Devices::GpuIdOfPool(uint64_t pool) const {
  for (const Device& device : devices_) {
    if (std::ranges::count(device.pools, pool) != 0) return device.gpu_id;
  }
  return 0;
}

uint64_t Devices::SystemTicksToNs(uint64_t ticks) const {
  if (system_ticks_per_second_ == abi::kNsPerSecond || system_ticks_per_second_ == 0) return ticks;
  return static_cast<__uint128_t>(ticks) * abi::kNsPerSecond / system_ticks_per_second_;
}

}  // namespace rocprofd::agent

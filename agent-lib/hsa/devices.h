// The runtime's agents, known by the driver's ids and never by this process's numbering. The
// Runtime owns them. They never change, so any thread may read them.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>
#include <string>
#include <vector>

namespace rocprofd::agent {

struct Device {
  hsa_agent_t agent{};
  uint32_t gpu_id = 0;          // 0 for a CPU.
  std::string architecture;     // "gfx90a"
  std::vector<uint64_t> pools;  // Handles. A pool's region has the same one.
};

class Devices {
 public:
  Devices();

  const std::vector<Device>& all() const { return devices_; }

  // A blank device stands in for an invalid handle.
  const Device& Of(hsa_agent_t agent) const;
  // Returns null if the process does not see that GPU.
  const Device* FindGpu(uint32_t gpu_id) const;
  uint32_t GpuIdOfPool(uint64_t pool) const;

  // From the HSA system clock, which is CLOCK_BOOTTIME at a rate of the runtime's choosing.
  uint64_t SystemTicksToNs(uint64_t ticks) const;

 private:
  std::vector<Device> devices_;
  Device blank_;
  uint64_t system_ticks_per_second_ = 0;
};

// The devices of the latest hsa_init, for hooks, which have no argument to find them by.
constinit inline const Devices* g_devices = nullptr;

}  // namespace rocprofd::agent

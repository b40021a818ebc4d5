// The driver's PC sampling. A GPU has one setting, which processes may share. Thread-safe. Methods
// return 0 or an errno value. The Driver owns it.
#pragma once

#include <linux/kfd_ioctl.h>

#include <array>
#include <cstdint>
#include <memory>

#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/engine.h"
#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {

// Only AMD's own driver has this ioctl.
struct PcSampleArgs {
  uint64_t info_address;
  uint32_t info_count;
  uint32_t operation;
  uint32_t gpu_id;
  uint32_t trace_id;
  uint32_t flags;
  uint32_t version;
};
inline constexpr unsigned long kPcSample = AMDKFD_IOWR(0x85, PcSampleArgs);

class SamplingManager {
 public:
  SamplingManager(const Node& node, Device& device, Engine& engine);

  int SetTrapHandler(const kfd_ioctl_set_trap_handler_args& args);
  int Control(PcSampleArgs& args);

 private:
  struct Trace {
    uint32_t id = 0;
    bool is_stochastic = false;
    uint64_t interval_ns = 0;
    std::unique_ptr<ScopedFd> share;  // Holds a shared lock on the file with the setting.
  };

  int Create(const GpuIdentity& gpu, PcSampleArgs& args);

  const Node& node_;
  Device& device_;
  Engine& engine_;
  const uint32_t version_;
  std::array<Trace, kMaxGpus> traces_;
  uint32_t last_id_ = 0;
};

}  // namespace rocprofd::vgpu

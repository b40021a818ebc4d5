#pragma once

#include <linux/kfd_ioctl.h>

#include <array>
#include <cstdint>
#include <unordered_map>

#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/engine.h"
#include "virtual-gpu/node/process_entry.h"

namespace rocprofd::vgpu {

// The driver's memory ioctls. The runtime chooses the addresses, and the pages come from the mmap
// that follows, except those of VRAM that the host may not touch. Thread-safe. Methods return 0 or
// an errno value.
class MemoryManager {
 public:
  MemoryManager(Device& device, Engine& engine, const ProcessEntry& sysfs)
      : device_(device), engine_(engine), sysfs_(sysfs) {}

  int GetApertures(kfd_ioctl_get_process_apertures_new_args& args) const;
  int GetAvailable(kfd_ioctl_get_available_memory_args& args);
  int Allocate(kfd_ioctl_alloc_memory_of_gpu_args& args);
  int Free(const kfd_ioctl_free_memory_of_gpu_args& args);
  // Serves both MAP and UNMAP, whose arguments have one layout.
  int SetMapped(kfd_ioctl_map_memory_to_gpu_args& args, bool mapped);

 private:
  struct Buffer {
    uint64_t gpu_address;
    const GpuIdentity* gpu;
    uint64_t vram_bytes;
    void* private_pages;  // Or null.
  };

  uint64_t FreeVram(const GpuIdentity& gpu) const;
  void SetVramUsed(const GpuIdentity& gpu, uint64_t bytes);

  Device& device_;
  Engine& engine_;
  const ProcessEntry& sysfs_;
  std::unordered_map<uint64_t, Buffer> buffers_;  // By handle.
  uint32_t next_buffer_id_ = 1;
  std::array<uint64_t, kMaxGpus> vram_used_ = {};
};

}  // namespace rocprofd::vgpu

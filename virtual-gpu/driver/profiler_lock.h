// The driver's profiler ioctl, which locks a GPU's counters and has them count every queue's waves.
// The lock is advisory, and ends with the thread that took it. Thread-safe. The Driver owns it.
#pragma once

#include <array>
#include <cstdint>

#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/engine.h"

namespace rocprofd::vgpu {

class ProfilerLock {
 public:
  static constexpr unsigned kIoctlNumber = 0x86;

  ProfilerLock(Device& device, Engine& engine) : device_(device), engine_(engine) {}

  // Returns 0 or an errno value.
  int Control(uint32_t* words);

 private:
  Device& device_;
  Engine& engine_;
  std::array<bool, kMaxGpus> is_ours_ = {};
};

}  // namespace rocprofd::vgpu

// The driver's queue ioctls, and doorbells. Thread-safe. Methods return 0 or an errno value. The
// Driver owns it.
#pragma once

#include <linux/kfd_ioctl.h>

#include <cstddef>
#include <cstdint>

#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/engine.h"
#include "virtual-gpu/node/process_entry.h"

namespace rocprofd::vgpu {

class QueueManager {
 public:
  QueueManager(Device& device, Engine& engine, const ProcessEntry& sysfs)
      : device_(device), engine_(engine), sysfs_(sysfs) {}

  int Create(kfd_ioctl_create_queue_args& args);
  int Update(const kfd_ioctl_update_queue_args& args);
  int Destroy(uint32_t id);
  int CheckExists(uint32_t id);

  // Whether this offset into /dev/kfd is a GPU's doorbells.
  static bool IsDoorbellOffset(uint64_t offset);
  int AttachDoorbells(uint64_t offset, void* mapping, size_t size);

 private:
  Device& device_;
  Engine& engine_;
  const ProcessEntry& sysfs_;
};

}  // namespace rocprofd::vgpu

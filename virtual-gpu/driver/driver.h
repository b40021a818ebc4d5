// What /dev/kfd and the render nodes are to one process. Thread-safe, and never destroyed.
#pragma once

#include <cstddef>
#include <cstdint>

#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/engine.h"
#include "virtual-gpu/driver/buffer_objects.h"
#include "virtual-gpu/driver/memory_manager.h"
#include "virtual-gpu/driver/profiler_lock.h"
#include "virtual-gpu/driver/queue_manager.h"
#include "virtual-gpu/driver/sampling_manager.h"
#include "virtual-gpu/node/node.h"
#include "virtual-gpu/node/process_entry.h"

namespace rocprofd::vgpu {

class Driver {
 public:
  // Takes the kernel rules, the queues' behaviour and the log from the environment.
  explicit Driver(const Node& node);

  // Returns 0 or an errno value.
  int Ioctl(unsigned long request, void* argument);

  // As mmap on /dev/kfd or a render node.
  void* Map(void* address, size_t size, int protection, int flags, uint64_t offset);

  const Hardware& hardware() const { return device_.hardware; }
  SmiListeners& smi() { return device_.smi; }
  BufferObjects& buffer_objects() { return buffer_objects_; }

 private:
  int CheckGpu(uint32_t gpu_id) const;
  int GetClockCounters(kfd_ioctl_get_clock_counters_args& args) const;

  Device device_;
  ProcessEntry sysfs_;
  Engine engine_;
  SharedBuffers shared_buffers_;
  MemoryManager memory_;
  BufferObjects buffer_objects_;
  ProfilerLock profiler_lock_{device_, engine_};
  QueueManager queues_;
  SamplingManager sampling_;
};

}  // namespace rocprofd::vgpu

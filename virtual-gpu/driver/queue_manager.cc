#include "virtual-gpu/driver/queue_manager.h"

#include <bit>
#include <cerrno>
#include <memory>
#include <optional>

#include "virtual-gpu/device/aql_queue.h"
#include "virtual-gpu/device/sdma_queue.h"

namespace rocprofd::vgpu {
namespace {

using QueueType = ProcessEntry::QueueType;

// An offset into /dev/kfd holds, from the top: 2 bits of type, then 16 of gpu_id.
constexpr uint64_t kDoorbellOffsetType = uint64_t{3} << 62;
constexpr uint32_t kOffsetGpuShift = 46;

std::optional<QueueType> ModelledType(uint32_t requested) {
  switch (requested) {
    case KFD_IOC_QUEUE_TYPE_COMPUTE_AQL:
      return QueueType::kCompute;
    case KFD_IOC_QUEUE_TYPE_SDMA:
      return QueueType::kSdma;
    case KFD_IOC_QUEUE_TYPE_SDMA_XGMI:
      return QueueType::kSdmaXgmi;
    default:
      return std::nullopt;
  }
}

}  // namespace

int QueueManager::Create(kfd_ioctl_create_queue_args& args) {
  const GpuIdentity* gpu = device_.hardware.FindGpu(args.gpu_id);
  const std::optional<QueueType> type = ModelledType(args.queue_type);
  if (!gpu || !type || !std::has_single_bit(args.ring_size) || args.ring_size < sizeof(AqlPacket)) {
    return EINVAL;
  }
  const RingAddresses ring = {args.ring_base_address, args.ring_size, args.read_pointer_address,
                              args.write_pointer_address, args.ctx_save_restore_address};
  const GpuMemory memory(device_.address_space, *gpu, &device_.dirty_pages);

  const auto paused = engine_.Pause();
  if (!memory.Find(ring.base, ring.bytes) || !memory.Find(ring.read_pointer, sizeof(uint64_t)) ||
      !memory.Find(ring.write_pointer, sizeof(uint64_t))) {
    return EFAULT;
  }
  uint32_t id = 0;
  while (engine_.HasQueue(id)) ++id;
  if (id >= Engine::kDoorbellsPerGpu) return ENOMEM;

  if (type == QueueType::kCompute) {
    engine_.AddQueue(id, gpu->index, std::make_unique<AqlQueue>(ring, memory, device_));
  } else {
    engine_.AddQueue(id, gpu->index, std::make_unique<SdmaQueue>(ring, memory, device_.events));
  }
  sysfs_.AddQueue(id, gpu->gpu_id, *type, args.ring_size);
  args.queue_id = id;
  args.doorbell_offset =
      kDoorbellOffsetType | uint64_t{gpu->gpu_id} << kOffsetGpuShift | id * sizeof(uint64_t);
  return 0;
}

int QueueManager::Update(const kfd_ioctl_update_queue_args& args) {
  const auto paused = engine_.Pause();
  if (!engine_.HasQueue(args.queue_id)) return EINVAL;
  engine_.SetQueueActive(args.queue_id, args.queue_percentage > 0 && args.ring_base_address != 0);
  return 0;
}

int QueueManager::Destroy(uint32_t id) {
  const auto paused = engine_.Pause();
  if (!engine_.HasQueue(id)) return EINVAL;
  engine_.RemoveQueue(id);
  sysfs_.RemoveQueue(id);
  return 0;
}

int QueueManager::CheckExists(uint32_t id) {
  const auto paused = engine_.Pause();
  return engine_.HasQueue(id) ? 0 : EINVAL;
}

bool QueueManager::IsDoorbellOffset(uint64_t offset) {
  return (offset & kDoorbellOffsetType) == kDoorbellOffsetType;
}

int QueueManager::AttachDoorbells(uint64_t offset, void* mapping, size_t size) {
  const GpuIdentity* gpu =
      device_.hardware.FindGpu((offset & ~kDoorbellOffsetType) >> kOffsetGpuShift);
  const std::span<uint64_t, Engine::kDoorbellsPerGpu> doorbells(static_cast<uint64_t*>(mapping),
                                                                Engine::kDoorbellsPerGpu);
  if (!gpu || size != doorbells.size_bytes()) return EINVAL;
  const auto paused = engine_.Pause();
  engine_.AttachDoorbells(gpu->index, doorbells);
  return 0;
}

}  // namespace rocprofd::vgpu

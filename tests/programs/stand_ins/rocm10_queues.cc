// ROCm 10's ways to make a queue, on top of ROCm 7's one.

#include <bit>
#include <list>
#include <map>
#include <mutex>

#include "tests/programs/stand_ins/rocm10.h"

namespace rocprofd::stand_in::below {
namespace {

constexpr uint32_t kPacketBytes = sizeof(hsa_kernel_dispatch_packet_t);
constexpr uint32_t kDefaultPackets = 16384;
constexpr size_t kDefaultHardwareQueues = 4;

hsa_status_t CreateComputeQueue(hsa_agent_t gpu, uint32_t packets, hsa_queue_type32_t type,
                                QueueErrorHandler* on_error, void* data, hsa_queue_t** queue) {
  return g_real.core.hsa_queue_create_fn(gpu, packets, type, on_error, data, UINT32_MAX, UINT32_MAX,
                                         queue);
}

// Plays the copy engine, which takes what was rung and carries none of it out.
bool ConsumeSdmaPackets(hsa_signal_value_t written_bytes, void* data) {
  auto* queue = static_cast<hsa_queue_t*>(data);
  Must(g_real.amd[kOnSignal](queue->doorbell_signal, HSA_SIGNAL_CONDITION_NE, written_bytes,
                             ConsumeSdmaPackets, queue));
  g_real.core.hsa_queue_store_read_index_screlease_fn(queue, written_bytes);
  return false;
}

// A soft queue, so that the runtime's functions for indices work on it. These count bytes.
void CreateSdmaQueue(QueueDescriptor& descriptor) {
  const hsa_signal_t doorbell = g_real.NewSignal(0);
  Must(g_real.core.hsa_soft_queue_create_fn(HostRegion(), descriptor.ring_bytes / kPacketBytes,
                                            HSA_QUEUE_TYPE_SINGLE, HSA_QUEUE_FEATURE_AGENT_DISPATCH,
                                            doorbell, &descriptor.queue));
  descriptor.queue->size = descriptor.ring_bytes;
  memset(descriptor.queue->base_address, 0, descriptor.ring_bytes);
  Must(g_real.amd[kOnSignal](doorbell, HSA_SIGNAL_CONDITION_NE, 0, ConsumeSdmaPackets,
                             descriptor.queue));
}

hsa_status_t CreateQueue(hsa_agent_t gpu, QueueDescriptor& descriptor) {
  descriptor.queue = nullptr;
  const bool has_version =
      descriptor.version == kKnownVersion || descriptor.version == kFutureVersion;
  if (!has_version || !std::has_single_bit(descriptor.ring_bytes)) {
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  }
  switch (descriptor.engine) {
    case Engine::kCompute:
      return CreateComputeQueue(gpu, descriptor.ring_bytes / kPacketBytes, descriptor.compute.type,
                                descriptor.on_error, descriptor.on_error_data, &descriptor.queue);
    case Engine::kSdma:
      CreateSdmaQueue(descriptor);
      return HSA_STATUS_SUCCESS;
    default:
      return HSA_STATUS_ERROR_INVALID_QUEUE_CREATION;
  }
}

// What a hsa_queue_t* points to in ROCm 7. The functions for indices follow the pointer at its end,
// so they work on a copy, although the copy's own indices stand still.
struct alignas(64) QueueHandle {
  hsa_queue_t queue;
  std::byte rest_of_descriptor[2304 - sizeof queue];
  void* runtime_object;
};

struct HardwareQueue {
  hsa_agent_t gpu;
  hsa_amd_queue_priority_t priority;
  hsa_queue_t* queue = nullptr;
  int users = 0;
};

std::mutex g_mutex;
// Never destroyed, since HIP releases its queues while the program exits.
auto& g_hardware_queues = *new std::list<HardwareQueue>;
auto& g_handles = *new std::map<hsa_queue_t*, HardwareQueue*>;

// Returns null while there is room for another hardware queue.
HardwareQueue* QueueToShare(hsa_agent_t gpu, hsa_amd_queue_priority_t priority) {
  const char* chosen_limit = getenv("GPU_MAX_HW_QUEUES");
  const size_t limit = chosen_limit != nullptr ? atoi(chosen_limit) : kDefaultHardwareQueues;
  HardwareQueue* least_used = nullptr;
  size_t count = 0;
  for (HardwareQueue& each : g_hardware_queues) {
    if (each.gpu.handle != gpu.handle || each.priority != priority) continue;
    if (least_used == nullptr || each.users < least_used->users) least_used = &each;
    ++count;
  }
  return count < limit ? nullptr : least_used;
}

}  // namespace

hsa_region_t HostRegion() {
  const auto if_for_arguments = [](hsa_region_t region, void* found) {
    uint32_t flags = 0;
    g_real.core.hsa_region_get_info_fn(region, HSA_REGION_INFO_GLOBAL_FLAGS, &flags);
    if ((flags & HSA_REGION_GLOBAL_FLAG_KERNARG) != 0) *static_cast<hsa_region_t*>(found) = region;
    return HSA_STATUS_SUCCESS;
  };
  const auto take_first = [](hsa_agent_t agent, void* found) {
    *static_cast<hsa_agent_t*>(found) = agent;
    return HSA_STATUS_INFO_BREAK;
  };
  hsa_agent_t cpu = {};
  hsa_region_t region = {};
  g_real.core.hsa_iterate_agents_fn(take_first, &cpu);
  Must(g_real.core.hsa_agent_iterate_regions_fn(cpu, if_for_arguments, &region));
  return region;
}

hsa_status_t CreateQueues(hsa_agent_t gpu, QueueDescriptor* descriptors, uint32_t count) {
  if (descriptors == nullptr || count == 0) return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  hsa_status_t first_failure = HSA_STATUS_SUCCESS;
  for (uint32_t i = 0; i < count; ++i) {
    const hsa_status_t status = CreateQueue(gpu, descriptors[i]);
    if (first_failure == HSA_STATUS_SUCCESS) first_failure = status;
  }
  return first_failure;
}

hsa_status_t AcquireQueue(hsa_agent_t gpu, hsa_queue_type_t type, hsa_amd_queue_priority_t priority,
                          QueueErrorHandler* on_error, void* data, uint64_t, hsa_queue_t** queue) {
  if (type != HSA_QUEUE_TYPE_MULTI) return HSA_STATUS_ERROR_INVALID_QUEUE_CREATION;
  const std::lock_guard lock(g_mutex);
  HardwareQueue* hardware = QueueToShare(gpu, priority);
  if (hardware == nullptr) {
    hardware = &g_hardware_queues.emplace_back(HardwareQueue{gpu, priority});
    Must(CreateComputeQueue(gpu, kDefaultPackets, type, on_error, data, &hardware->queue));
    Must(g_real.amd[kProfileQueue](hardware->queue, 1));
  }
  ++hardware->users;
  *queue = &(new QueueHandle(*reinterpret_cast<QueueHandle*>(hardware->queue)))->queue;
  g_handles[*queue] = hardware;
  return HSA_STATUS_SUCCESS;
}

hsa_status_t ReleaseQueue(hsa_queue_t* queue) {
  const std::lock_guard lock(g_mutex);
  const auto entry = g_handles.extract(queue);
  if (entry.empty()) return HSA_STATUS_ERROR;
  --entry.mapped()->users;
  // The hardware's queue lives on, and a tool that still used this handle for it would crash.
  explicit_bzero(queue, sizeof(QueueHandle));
  delete reinterpret_cast<QueueHandle*>(queue);
  return HSA_STATUS_SUCCESS;
}

hsa_status_t CreateFutureQueue(hsa_agent_t gpu, hsa_queue_t** queue) {
  return CreateComputeQueue(gpu, kDefaultPackets, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, queue);
}

}  // namespace rocprofd::stand_in::below

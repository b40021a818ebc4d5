// Preloaded, this makes any program, HIP too, get its queues as on ROCm 10: from
// hsa_amd_queue_create, or counted ones if STAND_IN_QUEUES=counted.

#include <dlfcn.h>

#include "tests/programs/stand_ins/rocm10.h"

using namespace rocprofd::stand_in;

namespace {

bool WantsCountedQueues() { return Setting("STAND_IN_QUEUES") == "counted"; }

}  // namespace

hsa_status_t hsa_queue_create(hsa_agent_t agent, uint32_t size, hsa_queue_type32_t type,
                              QueueErrorHandler* callback, void* data,
                              uint32_t private_segment_size, uint32_t, hsa_queue_t** queue) {
  if (WantsCountedQueues()) {
    return AcquireQueue(agent, static_cast<hsa_queue_type_t>(type), HSA_AMD_QUEUE_PRIORITY_NORMAL,
                        callback, data, 0, queue);
  }
  QueueDescriptor descriptor;
  descriptor.ring_bytes = size * sizeof(hsa_kernel_dispatch_packet_t);
  descriptor.on_error = callback;
  descriptor.on_error_data = data;
  descriptor.compute.type = type;
  descriptor.compute.scratch_bytes = private_segment_size;
  const hsa_status_t status = CreateQueues(agent, &descriptor, 1);
  *queue = descriptor.queue;
  return status;
}

hsa_status_t hsa_queue_destroy(hsa_queue_t* queue) {
  if (WantsCountedQueues()) return ReleaseQueue(queue);
  return reinterpret_cast<decltype(&hsa_queue_destroy)>(dlsym(RTLD_NEXT, __func__))(queue);
}

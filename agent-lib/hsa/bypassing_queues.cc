#include "agent-lib/hsa/bypassing_queues.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace rocprofd::agent {
namespace {

constexpr size_t kAcquireSlot = 76;
constexpr size_t kCreateSlot = 86;

// hsa_amd_queue_create_desc_t, which our headers lack.
struct Descriptor {
  static constexpr uint16_t kKnownVersion = 1;
  static constexpr uint8_t kComputeEngine = 0;

  uint16_t version;
  uint16_t flags;
  uint8_t engine;
  uint8_t unread0[27];
  hsa_queue_t* queue;
  const uint32_t* cu_mask;
  hsa_queue_type32_t type;
  uint8_t unread1[44];
};
static_assert(sizeof(Descriptor) == 96);

hsa_status_t Acquire(hsa_agent_t gpu, uint32_t type, uint32_t priority, void* callback, void* data,
                     uint64_t flags, hsa_queue_t** handle);
hsa_status_t Create(hsa_agent_t gpu, Descriptor* descriptors, uint32_t count);

// These change only inside hsa_init.
constinit BypassListener g_listener = {};
constinit decltype(&Acquire) g_next_acquire = nullptr;
constinit decltype(&Create) g_next_create = nullptr;

hsa_status_t Acquire(hsa_agent_t gpu, uint32_t type, uint32_t priority, void* callback, void* data,
                     uint64_t flags, hsa_queue_t** handle) {
  const hsa_status_t status = g_next_acquire(gpu, type, priority, callback, data, flags, handle);
  if (status == HSA_STATUS_SUCCESS) g_listener.acquired(*handle, gpu);
  return status;
}

// Another version may have another size, so nothing is known from the first such on.
std::span<Descriptor> Readable(Descriptor* descriptors, uint32_t count) {
  return {descriptors, std::find_if(descriptors, descriptors + count, [](const Descriptor& each) {
            return each.version != Descriptor::kKnownVersion;
          })};
}

// A call that fails may still make some queues, but leaves the descriptors that it never reaches as
// they were. So those cannot be trusted, and we write to no struct of the application's.
hsa_status_t Create(hsa_agent_t gpu, Descriptor* descriptors, uint32_t count) {
  const hsa_status_t status = g_next_create(gpu, descriptors, count);
  if (status != HSA_STATUS_SUCCESS) return status;
  for (const Descriptor& descriptor : Readable(descriptors, count)) {
    if (descriptor.queue == nullptr || descriptor.engine != Descriptor::kComputeEngine) continue;
    g_listener.created(descriptor.queue, gpu, descriptor.type);
  }
  return status;
}

template <typename Function>
void Hook(void** slot, Function hook, Function& next) {
  // A table that the runtime did not reset after hsa_shut_down must not chain us to ourselves.
  if (slot == nullptr || *slot == nullptr || *slot == reinterpret_cast<void*>(hook)) return;
  next = reinterpret_cast<Function>(*slot);
  *slot = reinterpret_cast<void*>(hook);
}

}  // namespace

void WatchBypassingQueues(const TableLayout& layout, BypassListener listener) {
  g_listener = listener;
  Hook(layout.UnlistedAmdSlot(kAcquireSlot), &Acquire, g_next_acquire);
  Hook(layout.UnlistedAmdSlot(kCreateSlot), &Create, g_next_create);
}

}  // namespace rocprofd::agent

#include "agent-lib/hsa/scratch.h"

#include <atomic>
#include <utility>

#include "agent-lib/core/thread_state.h"
#include "agent-lib/hsa/ticket.h"

namespace rocprofd::agent {
namespace {

// The structs of hsa_amd_tool.h, which is newer than the headers that we build with. Only an
// allocation has the packet, and only its end has the rest.
struct ScratchEvent {
  uint32_t kind;
  const hsa_queue_t* queue;
  uint32_t flags;
  uint64_t packet_id;
  uint64_t bytes;
  uint64_t wave_slots;
};
using ScratchCallback = hsa_status_t (*)(const ScratchEvent*);

// The table has a start and an end for each operation, in the order of their numbers.
constexpr size_t kOperations = TableLayout::kScratchSlots / 2;

constinit CodeObjects* g_scratch_code = nullptr;
constinit GpuOfQueue g_gpu_of_queue = nullptr;
constinit ScratchCallback g_earlier_tool[TableLayout::kScratchSlots] = {};
// A free can come inside an allocation.
constinit thread_local uint64_t g_began[kOperations]
    __attribute__((tls_model("initial-exec"))) = {};

// A queue's last scratch is freed after the agent has forgotten the queue.
uint32_t GpuIdOf(const hsa_queue_t& queue) {
  constexpr size_t kRemembered = 256;
  static constinit std::atomic<uint64_t> remembered[kRemembered] = {};
  std::atomic<uint64_t>& entry = remembered[queue.id % kRemembered];
  if (const uint32_t gpu_id = g_gpu_of_queue(queue); gpu_id != 0) entry = queue.id << 32 | gpu_id;
  const uint64_t word = entry;
  return word >> 32 == static_cast<uint32_t>(queue.id) ? static_cast<uint32_t>(word) : 0;
}

// The queue stands still at the packet until the allocation has been announced. An intercept
// queue's handle has another ring than the one that the packet's id counts in.
uint32_t KernelIdOf(const ScratchEvent& event) {
  const hsa_queue_t& queue = *event.queue;
  if (RawSignal(queue.doorbell_signal).kind == AMD_SIGNAL_KIND_USER) return 0;
  const auto* ring = static_cast<const hsa_kernel_dispatch_packet_t*>(queue.base_address);
  return g_scratch_code->KernelAt(ring[event.packet_id % queue.size].kernel_object).id;
}

void OnScratchEnd(rocprofd_scratch_operation_t operation, const ScratchEvent& event) {
  const uint64_t began = std::exchange(g_began[operation - 1], 0);
  const uint32_t gpu_id = GpuIdOf(*event.queue);
  if (began == 0 || !g_probes.Wants(ROCPROFD_KIND_SCRATCH_MEMORY)) return;
  rocprofd_scratch_t scratch{
      .record = NewHeader<rocprofd_scratch_t>(ROCPROFD_KIND_SCRATCH_MEMORY, operation),
      .gpu_id = gpu_id,
      .queue_id = static_cast<uint32_t>(event.queue->id),
      .flags = event.flags & (ROCPROFD_SCRATCH_USE_ONCE | ROCPROFD_SCRATCH_ALTERNATE)};
  scratch.record.start_ns = began;
  scratch.record.end_ns = g_probes.Now();
  if (operation == ROCPROFD_SCRATCH_ALLOCATE) {
    scratch.bytes = event.bytes;
    scratch.wave_slots = event.wave_slots;
    scratch.kernel_id = KernelIdOf(event);
  }
  // Waiting for room would hold up all the runtime's handlers.
  if (!TryWrite(scratch.record)) CountDrops(ROCPROFD_KIND_SCRATCH_MEMORY, 1);
}

template <size_t kSlot>
hsa_status_t OnScratchEvent(const ScratchEvent* event) {
  if (kSlot % 2 == 0) {
    g_began[kSlot / 2] = g_probes.Wants(ROCPROFD_KIND_SCRATCH_MEMORY) ? g_probes.Now() : 0;
  } else if (g_process.agent != nullptr && event->queue != nullptr) {
    OnScratchEnd(static_cast<rocprofd_scratch_operation_t>(kSlot / 2 + 1), *event);
  }
  return g_earlier_tool[kSlot] != nullptr ? g_earlier_tool[kSlot](event) : HSA_STATUS_SUCCESS;
}

constexpr ScratchCallback kScratchHooks[TableLayout::kScratchSlots] = {
    OnScratchEvent<0>, OnScratchEvent<1>, OnScratchEvent<2>,
    OnScratchEvent<3>, OnScratchEvent<4>, OnScratchEvent<5>};

}  // namespace

void InstallScratchHooks(const TableLayout& layout, CodeObjects& code_objects, GpuOfQueue gpu_of) {
  void** slots = layout.ScratchSlots();
  if (slots == nullptr) return;
  g_scratch_code = &code_objects;
  g_gpu_of_queue = gpu_of;
  for (size_t i = 0; i < TableLayout::kScratchSlots; ++i) {
    void* const ours = reinterpret_cast<void*>(kScratchHooks[i]);
    // A table that the runtime did not reset after hsa_shut_down must not chain us to ourselves.
    if (slots[i] == ours) continue;
    g_earlier_tool[i] = reinterpret_cast<ScratchCallback>(std::exchange(slots[i], ours));
  }
}

}  // namespace rocprofd::agent

#include "agent-lib/hsa/traced_queue.h"

#include <cstring>

#include "agent-lib/hsa/barriers.h"
#include "agent-lib/hsa/runtime.h"
#include "agent-lib/log.h"

namespace rocprofd::agent {
namespace {

constexpr uint16_t kTypeMask = (1 << HSA_PACKET_HEADER_WIDTH_TYPE) - 1;
constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;
constexpr uint16_t kReleaseScopeMask = ((1 << HSA_PACKET_HEADER_WIDTH_SCRELEASE_FENCE_SCOPE) - 1)
                                       << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;

constinit std::atomic<uint64_t> g_last_dispatch_id = 0;

// Completes the dispatch's signal once the dispatch has ended, with the same release scope.
Packet BarrierAfter(const Packet& dispatch) {
  Packet barrier{};
  barrier.header =
      HSA_PACKET_TYPE_BARRIER_AND | kBarrierBit | (dispatch.header & kReleaseScopeMask);
  barrier.completion_signal = dispatch.completion_signal;
  return barrier;
}

// Several packets are a run of the application's ring, or another tool's rewriting of one. A run
// that wraps around comes as a copy, so only its contents tell.
bool IsRunOfRing(const Packet* packets, uint64_t count, uint64_t index, const hsa_queue_t& queue) {
  const auto* ring = static_cast<const Packet*>(queue.base_address);
  const uint64_t first = index & (queue.size - 1);
  if (first + count <= queue.size) return packets == ring + first;
  const Packet& last = ring[(first + count - 1) & (queue.size - 1)];
  return std::memcmp(&packets[count - 1], &last, sizeof last) == 0;
}

}  // namespace

void TracedQueue::Open(hsa_queue_t* queue, const Device& gpu) {
  queue_ = queue;
  gpu_id_ = gpu.gpu_id;
  kernels_overlap_ = false;
  queue_id_ = queue->id;
  origins_.Open(queue->size);
  tracker_.Open(gpu.agent, queue->size);
  if (paced_) pacer_.Open(queue);
}

void TracedQueue::OnPackets(const void* packets, uint64_t count, uint64_t index, void* self,
                            PacketWriter write) {
  auto& queue = *static_cast<TracedQueue*>(self);
  if (queue.paced_) queue.pacer_.OnPacket(index);
  queue.Forward(static_cast<const Packet*>(packets), count, index, write);
}

// Calls `write` exactly once: before ROCm 6.0, a second call skips a handler.
void TracedQueue::Forward(const Packet* packets, uint64_t count, uint64_t index,
                          PacketWriter write) {
  for (uint64_t i = 0; i < count; ++i) {
    // Pairs with the store by which the packet's writer, perhaps another thread, made it valid.
    const uint16_t header = __atomic_load_n(&packets[i].header, __ATOMIC_ACQUIRE);
    kernels_overlap_ |= (header & (kTypeMask | kBarrierBit)) == HSA_PACKET_TYPE_KERNEL_DISPATCH;
  }
  const bool wanted = g_probes.Wants(ROCPROFD_KIND_KERNEL_DISPATCH);
  if (wanted && rewritten_.size() < kMaxGrowth * count)
    Guarded([&] { rewritten_.resize(kMaxGrowth * count); });
  if (!wanted || rewritten_.size() < kMaxGrowth * count) {
    for (uint64_t i = 0; i < count; ++i) signals_.BeforeOtherUse(packets[i].completion_signal);
    if (wanted) CountDrops(ROCPROFD_KIND_KERNEL_DISPATCH, count);
    return Write(packets, count, write);
  }
  const bool is_run = count > 1 && IsRunOfRing(packets, count, index, *queue_);
  Packet* end = rewritten_.data();
  const bool gated = g_probes.Wants(ROCPROFD_KIND_SHADER_DATA);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t own_index = is_run ? index + i : index;
    end = gated ? RewriteGated(packets[i], own_index, end) : Rewrite(packets[i], own_index, end);
  }
  Write(rewritten_.data(), end - rewritten_.data(), write);
}

Packet* TracedQueue::RewriteGated(const Packet& packet, uint64_t index, Packet* out) {
  const auto lease = g_runtime->thread_traces.Find(gpu_id_);
  if (lease == nullptr || (packet.header & kTypeMask) != HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    return Rewrite(packet, index, out);
  }
  DispatchGate::Escort escort;
  Guarded(
      [&] { escort = lease->gate().Admit(kernel_ids_.Find(code_objects_, packet.kernel_object)); });
  if (escort.start) *out++ = *escort.start;
  last_dispatch_id_ = 0;
  out = Rewrite(packet, index, out);
  if (escort.start) lease->gate().SetDispatchId(last_dispatch_id_);
  if (escort.after) *out++ = *escort.after;
  return out;
}

Packet* TracedQueue::Rewrite(const Packet& packet, uint64_t index, Packet* out) {
  *out = packet;
  const hsa_signal_t app_signal = packet.completion_signal;
  const bool is_dispatch = (packet.header & kTypeMask) == HSA_PACKET_TYPE_KERNEL_DISPATCH;
  Ticket* ticket = is_dispatch ? tracker_.Take() : nullptr;
  if (ticket == nullptr) {
    if (WaitsForSignal(packet)) return RewriteBarrier(packet, out);
    if (is_dispatch) CountDrops(ROCPROFD_KIND_KERNEL_DISPATCH, 1);
    signals_.BeforeOtherUse(app_signal);
    return out + 1;
  }

  rocprofd_dispatch_t dispatch = Describe(packet, index);
  const bool waits_for_earlier = packet.header & kBarrierBit;
  AppSignals::Plan plan = AppSignals::Plan::kMoveToBarrier;
  if (app_signal.handle == 0) {
    ticket->WatchOwnSignal(dispatch.work.id, waits_for_earlier);
  } else {
    plan = signals_.Watch(app_signal, *ticket, dispatch.work.id, waits_for_earlier,
                          /*can_move=*/!kernels_overlap_);
  }
  if (plan == AppSignals::Plan::kLeaveUntimed) {
    dispatch.work.record.status = ROCPROFD_WORK_UNTIMED;
    Emit(dispatch);
    tracker_.PutBack(ticket);
    return out + 1;
  }
  // The record first: the daemon expects it no later than its Completion.
  Emit(dispatch);
  if (plan == AppSignals::Plan::kMoveToBarrier) {
    out->completion_signal = ticket->own_signal();
    if (app_signal.handle != 0) *++out = BarrierAfter(packet);
  }
  tracker_.Submit(ticket);
  return out + 1;
}

// Only a barrier's own completion tells for certain that the queue has passed it. The read index
// may move at any time, and the signals that it waited for may be in use again.
Packet* TracedQueue::RewriteBarrier(const Packet& packet, Packet* out) {
  const hsa_signal_t app_signal = packet.completion_signal;
  Ticket* ticket = tracker_.Take();
  if (ticket == nullptr) {
    signals_.BeforeOtherUse(app_signal);
    return out + 1;
  }
  const bool waits_for_earlier = packet.header & kBarrierBit;
  AppSignals::Plan plan = AppSignals::Plan::kMoveToBarrier;
  if (app_signal.handle == 0) {
    ticket->WatchOwnSignal(g_probes.Now(), waits_for_earlier);
  } else {
    plan =
        signals_.Watch(app_signal, *ticket, g_probes.Now(), waits_for_earlier, /*can_move=*/true);
  }
  if (plan == AppSignals::Plan::kLeaveUntimed) {
    tracker_.PutBack(ticket);
    return out + 1;
  }
  if (plan == AppSignals::Plan::kMoveToBarrier) {
    out->completion_signal = ticket->own_signal();
    if (app_signal.handle != 0) {
      *++out = BarrierAfter(packet);
      // It must not come to wait for earlier kernels that the application's barrier did not.
      if (!waits_for_earlier) out->header &= ~kBarrierBit;
    }
  }
  ticket->MarkAsBarrier();
  tracker_.Submit(ticket);
  return out + 1;
}

// Names every field, or the compiler would first clear the record with a slow `rep stos`.
rocprofd_dispatch_t TracedQueue::Describe(const Packet& packet, uint64_t index) {
  last_dispatch_id_ = g_last_dispatch_id.fetch_add(1, std::memory_order_relaxed) + 1;
  const uint32_t kernel_id = kernel_ids_.Find(code_objects_, packet.kernel_object);
  const PacketOrigins::Origin origin = origins_.Of(index);
  return {.work = {.record = {.size = sizeof(rocprofd_dispatch_t),
                              .kind = ROCPROFD_KIND_KERNEL_DISPATCH,
                              .data_size = 0,
                              .thread_id = origin.thread_id,
                              .operation = 0,
                              .status = ROCPROFD_WORK_IN_FLIGHT,
                              .start_ns = origin.time,
                              .end_ns = origin.time,
                              .correlation_id = origin.hsa_call},
                   .id = last_dispatch_id_,
                   .submit_ns = origin.time,
                   .hip_correlation_id = origin.hip_call,
                   .hip_stream = origin.hip_stream},
          .gpu_id = gpu_id_,
          .queue_id = queue_id_,
          .kernel_id = kernel_id,
          .grid_x = packet.grid_size_x,
          .grid_y = packet.grid_size_y,
          .grid_z = packet.grid_size_z,
          .workgroup_x = packet.workgroup_size_x,
          .workgroup_y = packet.workgroup_size_y,
          .workgroup_z = packet.workgroup_size_z,
          .reserved = 0,
          .lds_bytes = packet.group_segment_size,
          .scratch_bytes = packet.private_segment_size};
}

}  // namespace rocprofd::agent

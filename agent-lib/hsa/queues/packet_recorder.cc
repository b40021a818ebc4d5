#include "agent-lib/hsa/queues/packet_recorder.h"

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/pauses.h"
#include "agent-lib/hsa/copies/copy_kernels.h"

namespace rocprofd::agent {
namespace {

// In a ring, only the reservations of threads that are filling them or waiting for room are open.
constexpr size_t kMaxOriginsOfRing = 2048;

constinit std::atomic<uint64_t> g_last_dispatch_id = 0;

void Describe(const PacketOrigins::Origin& origin, uint64_t cause, uint64_t id,
              rocprofd_work_t& work) {
  work.record.size = sizeof(rocprofd_dispatch_t);
  work.record.kind = ROCPROFD_KIND_KERNEL_DISPATCH;
  work.record.data_size = 0;
  work.record.thread_id = origin.thread_id;
  work.record.operation = 0;
  work.record.status = ROCPROFD_WORK_IN_FLIGHT;
  work.record.start_ns = work.record.end_ns = work.submit_ns = origin.time;
  work.record.correlation_id = cause;
  work.id = id;
  work.hip_correlation_id = origin.hip_call;
  work.hip_stream = RecordedHandle(origin.hip_stream);
}

}  // namespace

uint64_t PacketRecorder::LastDispatchId() { return g_last_dispatch_id.load(); }

void PacketRecorder::Open(const hsa_queue_t* queue, Place place) {
  queue_id_ = queue->id;
  place_ = place;
  // There is room for two laps of the ring, since a producer reserves its slot before that is free.
  const size_t origins = 2 * size_t{queue->size};
  origins_.Open(place == Place::kRing ? std::min(origins, kMaxOriginsOfRing) : origins);
  tracker_.Open(place == Place::kRing ? queue : nullptr, queue->size);
}

void PacketRecorder::BeginBatch(uint64_t dispatches) {
  wants_dispatches_ = g_probes.Wants(ROCPROFD_KIND_KERNEL_DISPATCH);
  wants_copies_ = g_probes.Wants(ROCPROFD_KIND_MEMORY_COPY);
  ids_left_ = wants_dispatches_ ? dispatches : 0;
  if (ids_left_ != 0) last_id_ = g_last_dispatch_id.fetch_add(ids_left_, std::memory_order_relaxed);
  origins_.BeginBatch();
}

hsa_signal_t PacketRecorder::Record(const AqlPacket& packet, uint64_t index) {
  return TypeOf(packet) == HSA_PACKET_TYPE_KERNEL_DISPATCH ? RecordDispatch(packet, index)
                                                           : RecordOther(packet, index);
}

[[gnu::flatten]] void PacketRecorder::RecordInRing(AqlPacket* ring, uint64_t size, uint64_t begin,
                                                   uint64_t end) {
  for (uint64_t index = begin; index < end; ++index) {
    AqlPacket& slot = ring[index & (size - 1)];
    if (const hsa_signal_t signal = Record(slot, index); signal.handle != 0) {
      slot.completion_signal = signal;
    }
  }
}

hsa_signal_t PacketRecorder::RecordThroughGate(const AqlPacket& packet, GatedQueue& queue) {
  const auto gate = services_.gates.Find(gpu_.gpu_id);
  if (gate == nullptr || !wants_dispatches_ || IsPaused() || !LaunchesKernel(packet))
    return Record(packet, queue.waiting_index());
  bool is_chosen = false;
  Guarded([&] {
    const Kernel kernel = kernels_.Find(services_.code_objects, packet.kernel_object);
    const bool is_plain = KindOf(packet) == PacketKind::kDispatch;
    is_chosen = gate->Admit(is_plain ? packet : WithPlainGrid(packet), kernel.id, queue,
                            {&tracker_, tracker_.submitted() + 1, queue_id_});
  });
  const hsa_signal_t signal = Record(packet, queue.waiting_index());
  if (is_chosen) gate->SetDispatchId(last_id_);
  return signal;
}

inline hsa_signal_t PacketRecorder::RecordDispatch(const AqlPacket& packet, uint64_t index) {
  const Kernel kernel = kernels_.Find(services_.code_objects, packet.kernel_object);
  const bool is_copy = kernel.copy != CopyKernel::kNone && wants_copies_;
  Ticket* ticket = wants_dispatches_ || is_copy ? tracker_.Next() : nullptr;
  if (ticket == nullptr) [[unlikely]] {
    if (wants_dispatches_) CountDrops(ROCPROFD_KIND_KERNEL_DISPATCH, 1);
    if (is_copy) CountDrops(ROCPROFD_KIND_MEMORY_COPY, 1);
    services_.signals.BeforeOtherUse(packet.completion_signal);
    return {};
  }

  const PacketOrigins::Origin& origin = origins_.Of(index);
  const uint64_t cause = origin.hsa_call != 0 ? origin.hsa_call : NextCorrelationId();
  const uint64_t id = wants_dispatches_ ? NextDispatchId() : 0;
  const HipIds ids{
      streams_.Find(origin.hip_stream, origin.thread_id, gpu_.gpu_id), origin.graph_id,
      origin.graph_id != 0 ? NextGraphNode(origin.graph_id, origin.hip_call) : uint16_t{0}};
  // The records come first: the daemon expects each no later than its Completion. The fields are
  // stored one by one, straight into the chunk; BeginRecord() says why.
  if (wants_dispatches_) [[likely]] {
    WriteInPlace<rocprofd_dispatch_t>([&](rocprofd_dispatch_t& dispatch) {
      Describe(origin, cause, id, dispatch.work);
      dispatch.gpu_id = gpu_.gpu_id;
      dispatch.queue_id = queue_id_;
      dispatch.kernel_id = kernel.id;
      dispatch.grid_x = packet.grid_size_x;
      dispatch.grid_y = packet.grid_size_y;
      dispatch.grid_z = packet.grid_size_z;
      dispatch.workgroup_x = packet.workgroup_size_x;
      dispatch.workgroup_y = packet.workgroup_size_y;
      dispatch.workgroup_z = packet.workgroup_size_z;
      dispatch.graph_node = ids.graph_node;
      dispatch.lds_bytes = packet.group_segment_size;
      dispatch.scratch_bytes = packet.private_segment_size;
      dispatch.stream_id = ids.stream_id;
      dispatch.graph_id = ids.graph_id;
    });
  }
  ticket->Begin(id, index, packet.header & kBarrierBit);
  if (is_copy) [[unlikely]] {
    rocprofd_work_t dispatch;
    Describe(origin, cause, id, dispatch);
    RecordCopies(kernel.copy, packet, dispatch, ids, *ticket);
  }
  if (place_ == Place::kAboveATool) [[unlikely]] {
    ticket->Withhold();
    withheld_ = ticket;
  }
  return Follow(packet, *ticket);
}

[[gnu::noinline]] hsa_signal_t PacketRecorder::RecordOther(const AqlPacket& packet,
                                                           uint64_t index) {
  const PacketKind kind = KindOf(packet);
  if (kind == PacketKind::kExtDispatch) return RecordDispatch(WithPlainGrid(packet), index);
  if (kind == PacketKind::kPm4 || kind == PacketKind::kUnknown) {
    ReportUnseen(abi::Unseen::kUnknownPacket);
  }
  if (kind != PacketKind::kBarrier && kind != PacketKind::kPm4) return {};

  // Only a barrier's own completion tells for certain that the queue has passed it. The read index
  // may move at any time, and the signals that it waited for may be in use again.
  const bool can_block = kind == PacketKind::kBarrier && WaitsForSignal(packet);
  Ticket* ticket = wants_dispatches_ && can_block ? tracker_.Next() : nullptr;
  if (ticket == nullptr) {
    services_.signals.BeforeOtherUse(packet.completion_signal);
    return {};
  }
  ticket->Begin(origins_.Of(index).time, index, packet.header & kBarrierBit);
  ticket->MarkAsBarrier();
  return Follow(packet, *ticket);
}

[[gnu::noinline]] void PacketRecorder::RecordCopies(CopyKernel kernel, const AqlPacket& packet,
                                                    const rocprofd_work_t& dispatch, HipIds ids,
                                                    Ticket& ticket) {
  Transfers transfers(services_.devices);
  if (!ReadCopyKernel(kernel, packet, transfers)) return ReportUnseen(abi::Unseen::kCopies);
  rocprofd_work_t first = dispatch;
  first.id = transfers.TakeIds();
  ticket.SetCopies(first.id, transfers.all().size());
  transfers.Record(first, ids, dispatch.id);
}

inline hsa_signal_t PacketRecorder::Follow(const AqlPacket& packet, Ticket& ticket) {
  const bool has_signal = packet.completion_signal.handle != 0;
  if (has_signal) {
    services_.signals.WatchPacket(packet.completion_signal, ticket,
                                  /*may_start_at_zero=*/place_ == Place::kBelowTools);
  }
  const hsa_signal_t given = has_signal ? hsa_signal_t{} : ticket.own_signal();
  tracker_.Submit();
  return given;
}

// A batch takes its ids at once, since the shared counter would cost as much as the rest.
inline uint64_t PacketRecorder::NextDispatchId() {
  if (ids_left_ == 0)
    return last_id_ = g_last_dispatch_id.fetch_add(1, std::memory_order_relaxed) + 1;
  --ids_left_;
  return ++last_id_;
}

}  // namespace rocprofd::agent

#include "agent-lib/hsa/queues/intercepted_queue.h"

#include <hsa/amd_hsa_queue.h>

#include <cstring>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

// A tool below us makes at most this many packets of each that we write.
constexpr uint64_t kMaxGrowth = 8;

// amd_aql_intercept_marker_t. The runtime keeps it from the device, and calls it with the
// hardware's queue and the index that the next packet gets there.
struct Marker {
  static void Check(const Marker* marker, const hsa_queue_t* hardware, uint64_t next_index) {
    const auto* ring = static_cast<const AqlPacket*>(hardware->base_address);
    bool kept_signal = false;
    for (uint64_t back = 1; back <= std::min(kMaxGrowth, next_index); ++back) {
      const AqlPacket& packet = ring[(next_index - back) & (hardware->size - 1)];
      if (packet.kernel_object != marker->kernel_object) continue;
      kept_signal = packet.completion_signal.handle == marker->signal.handle;
      break;
    }
    marker->are_signals_taken->store(!kept_signal, std::memory_order_relaxed);
    const bool times_are_right = kept_signal && marker->signal.handle != 0;
    if (!times_are_right) ReportUnseen(abi::Unseen::kTimesTaken);
    marker->ticket->Confirm(times_are_right);
  }

  uint16_t header = HSA_PACKET_TYPE_VENDOR_SPECIFIC;
  AmdFormat format = AmdFormat::kInterceptMarker;
  uint8_t reserved[5] = {};
  decltype(&Check) callback = Check;
  Ticket* ticket;
  hsa_signal_t signal;
  uint64_t kernel_object;
  std::atomic<bool>* are_signals_taken;
  uint64_t unused[2] = {};
};

// Another amd_aql_intercept_marker_t, whose callback only notes the hardware's queue.
struct HardwareQueueFinder {
  static void Tell(const HardwareQueueFinder* finder, const hsa_queue_t* hardware, uint64_t) {
    *finder->result = hardware;
  }

  uint16_t header = HSA_PACKET_TYPE_VENDOR_SPECIFIC;
  AmdFormat format = AmdFormat::kInterceptMarker;
  uint8_t reserved[5] = {};
  decltype(&Tell) callback = Tell;
  std::atomic<const hsa_queue_t*>* result;
  uint64_t unused[5] = {};
};

}  // namespace

bool InterceptedQueue::Open(hsa_queue_t* queue, PacketRecorder::Place place) {
  using Register = hsa_status_t (*)(hsa_queue_t*, decltype(&OnPackets), void*);
  queue_ = queue;
  was_used_ = are_signals_taken_ = false;
  hardware_queue_ = nullptr;
  recorder_.Open(queue, place);
  return NEXT_AS(Register, hsa_amd_queue_intercept_register)(queue, OnPackets, this) ==
         HSA_STATUS_SUCCESS;
}

void InterceptedQueue::OnPackets(const void* packets, uint64_t count, uint64_t index, void* self,
                                 Writer write) {
  auto& queue = *static_cast<InterceptedQueue*>(self);
  if (!queue.was_used_.load(std::memory_order_relaxed)) [[unlikely]] {
    queue.OnFirstPackets(write);
  }
  if (!g_probes.WantsPackets()) return write(packets, count);
  const std::span all(static_cast<const AqlPacket*>(packets), count);
  Guarded([&] { queue.output_.reserve(2 * count + 1); });
  if (queue.output_.capacity() <= 2 * count) {
    ReportUnseen(abi::Unseen::kUntracedQueue);
    return write(packets, count);
  }
  queue.write_ = write;
  queue.Forward(all, index);
}

// A marker takes no room in the hardware's queue, so the write that follows it is safe.
void InterceptedQueue::OnFirstPackets(Writer write) {
  if (recorder_.services().layout.HasModernInterceptQueues()) {
    const auto marker = std::bit_cast<AqlPacket>(HardwareQueueFinder{.result = &hardware_queue_});
    write(&marker, 1);
  }
  was_used_ = true;
}

void InterceptedQueue::Forward(std::span<const AqlPacket> packets, uint64_t index) {
  next_index_ = index;
  written_tickets_ = recorder_.tracker().submitted();
  const bool is_gated = g_probes.WantsGates();
  // ROCr 7.2 can abort on a write that is as long as the queue, so one that might become so is made
  // in parts. The first part also shows whether a tool below us takes signals.
  const bool is_long = 2 * kMaxGrowth * packets.size() >= queue_->size;
  recorder_.BeginBatch(0);
  for (const AqlPacket& packet : packets) {
    // The runtime has looked already, but ThreadSanitizer cannot see that.
    static_cast<void>(IsValid(packet));
    const bool is_applications = FindInRing(packet, packets.size());
    if (!is_applications && KindOf(packet) == PacketKind::kPm4) {
      // A tool's own commands launch nothing, but they drive the counters or the trace hardware.
      recorder_.services().other_profilers.OnCommandsSeen();
      output_.push_back(packet);
      continue;
    }
    waiting_index_ = std::max(index + 1, next_index_) - 1;
    const hsa_signal_t signal = is_gated ? recorder_.RecordThroughGate(packet, *this)
                                         : recorder_.Record(packet, waiting_index_);
    output_.push_back(packet);
    Ticket* const ticket = recorder_.TakeWithheld();
    if (signal.handle != 0 && ticket != nullptr && !is_gated && WouldSignalCrowdTheQueue()) {
      NEXT(hsa_signal_subtract_screlease)(signal, 1);
    } else if (signal.handle != 0) {
      output_.back().completion_signal = signal;
    }
    if (ticket != nullptr) Verify(*ticket);
    // Another tool's marker learns the index of the next packet, so the two stay together.
    if (is_long && KindOf(packet) != PacketKind::kInterceptMarker) WriteIfThereIsRoom();
  }
  if (!output_.empty()) write_(output_.data(), output_.size());
  output_.clear();
}

// Returns 0 if the hardware's queue is unknown. Nobody else fills that queue while the handler
// runs.
uint64_t InterceptedQueue::CountFreeSlots() const {
  const auto* hardware = reinterpret_cast<const amd_queue_t*>(hardware_queue());
  if (hardware == nullptr) return 0;
  return queue_->size - (__atomic_load_n(&hardware->write_dispatch_id, __ATOMIC_RELAXED) -
                         __atomic_load_n(&hardware->read_dispatch_id, __ATOMIC_RELAXED));
}

// The runtime sets aside what finds no room, and after that it cannot take another write.
void InterceptedQueue::WriteIfThereIsRoom() {
  if (output_.empty() || kMaxGrowth * output_.size() >= CountFreeSlots()) return;
  write_(output_.data(), output_.size());
  output_.clear();
  written_tickets_ = recorder_.tracker().submitted();
}

// A tool that takes a signal adds a barrier for it. Such a signal has no times and only tells of
// the dispatch's end, which is not worth the room once a quarter of the queue is in use.
bool InterceptedQueue::WouldSignalCrowdTheQueue() const {
  return are_signals_taken_.load(std::memory_order_relaxed) &&
         CountFreeSlots() < output_.size() + queue_->size * 3 / 4;
}

// A tool above us may have added packets and changed signals. The application's are still in its
// ring, in order, and are known by the rest of their contents.
bool InterceptedQueue::FindInRing(const AqlPacket& packet, uint64_t count) {
  constexpr size_t kFirst = sizeof packet.header;
  constexpr size_t kLast = offsetof(AqlPacket, reserved2);
  const auto* ring = static_cast<const AqlPacket*>(queue_->base_address);
  if (KindOf(packet) == PacketKind::kBarrier && !WaitsForSignal(packet)) return false;
  for (uint64_t index = next_index_; index < next_index_ + count; ++index) {
    const AqlPacket& slot = ring[index & (queue_->size - 1)];
    if (!IsValid(slot)) break;
    if (std::memcmp(reinterpret_cast<const char*>(&slot) + kFirst,
                    reinterpret_cast<const char*>(&packet) + kFirst, kLast - kFirst) == 0) {
      next_index_ = index + 1;
      return true;
    }
  }
  return false;
}

// The tool below us may move the signal, whose times would then be those of its barrier.
void InterceptedQueue::Verify(Ticket& ticket) {
  if (!recorder_.services().layout.HasModernInterceptQueues()) {
    ReportUnseen(abi::Unseen::kTimesTaken);
    return ticket.Confirm(/*times_are_right=*/false);
  }
  const AqlPacket& dispatch = output_.back();
  output_.push_back(std::bit_cast<AqlPacket>(Marker{.ticket = &ticket,
                                                    .signal = dispatch.completion_signal,
                                                    .kernel_object = dispatch.kernel_object,
                                                    .are_signals_taken = &are_signals_taken_}));
}

uint64_t InterceptedQueue::CountUnfinished() {
  WorkTracker& tracker = recorder_.tracker();
  const uint64_t ended = tracker.CountEnded();
  if (ended == written_tickets_ && tracker.submitted() > ended) WriteIfThereIsRoom();
  return tracker.submitted() - ended;
}

GatedQueue::Insertion InterceptedQueue::Insert(QueueEnabler& enabler) {
  output_.push_back(enabler.NewPacket());
  return Insertion::kDone;
}

}  // namespace rocprofd::agent

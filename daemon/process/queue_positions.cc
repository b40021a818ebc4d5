#include "daemon/process/queue_positions.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/text.h"
#include "daemon/runtime/clock.h"

namespace rocprofd::daemon {
namespace {

using abi::PacketView;
using Queue = v1::WatchedQueue;

// Places are indices into QueueView::packets.
struct Position {
  Queue::State state;
  size_t place;
  v1::Certainty certainty = v1::CERTAINTY_LIKELY;
  std::optional<size_t> dispatch_before;
};

class Locator {
 public:
  // `moved_last` says that no other queue on its GPU has work, or has moved since this one did.
  Locator(const abi::QueueView& queue, bool moved_last, WaveCheck has_waves)
      : packets_(queue.packets, queue.passed_count + queue.live_count),
        first_live_(queue.passed_count),
        gpu_id_(queue.gpu_id),
        moved_last_(moved_last),
        has_waves_(has_waves) {}

  Position Locate() const {
    const size_t end = packets_.size();
    if (first_live_ == end) return LocateInEmptyRing();
    // A late read index leaves packets that have ended.
    size_t head = first_live_;
    while (head < end && packets_[head].signal == PacketView::kDone) ++head;
    if (head != end) return LocateAround(head);
    // Some tools start their signals at 0.
    return HasNoWaves() ? Position{Queue::STATE_EMPTY, end}
                        : Position{Queue::STATE_RUNNING, first_live_, v1::CERTAINTY_NEAR};
  }

 private:
  bool HasWaves() const { return has_waves_(gpu_id_) == true; }
  bool HasNoWaves() const { return has_waves_(gpu_id_) == false; }
  bool IsPending(size_t place) const { return packets_[place].signal == PacketView::kPending; }
  bool FollowsWaitingBarrier(size_t place) const {
    return place != 0 && packets_[place - 1].waits != 0 &&
           packets_[place - 1].signal != PacketView::kDone;
  }

  // The last dispatch before `place`, unless a signal shows that it has ended.
  std::optional<size_t> UnfinishedBefore(size_t place) const {
    for (; place > 0 && packets_[place - 1].signal != PacketView::kDone; --place) {
      if (packets_[place - 1].type == PacketView::kDispatch) return place - 1;
    }
    return std::nullopt;
  }

  // Programs arm a signal again long before they use it, so a pending one alone proves nothing.
  Position LocateInEmptyRing() const {
    const size_t end = packets_.size();
    const std::optional<size_t> passed = UnfinishedBefore(end);
    if (passed && (IsPending(*passed) || moved_last_) && HasWaves())
      return {Queue::STATE_RUNNING, *passed};
    if (FollowsWaitingBarrier(end) && IsPending(end - 1)) return {Queue::STATE_BLOCKED, end - 1};
    return {Queue::STATE_EMPTY, end};
  }

  Position LocateAround(size_t head) const {
    const PacketView& packet = packets_[head];
    std::optional<size_t> passed = UnfinishedBefore(head);
    if (passed && HasNoWaves()) passed.reset();
    if (passed && IsPending(*passed)) return {Queue::STATE_RUNNING, *passed};
    const v1::Certainty certainty = passed ? v1::CERTAINTY_NEAR : v1::CERTAINTY_LIKELY;
    if (packet.waits != 0) return {Queue::STATE_BLOCKED, head, certainty, passed};
    if (packet.type == PacketView::kDispatch) {
      if (FollowsWaitingBarrier(head) && HasNoWaves()) return {Queue::STATE_BLOCKED, head - 1};
      return {Queue::STATE_RUNNING, head, certainty, passed};
    }
    // This packet takes no time, so it is held up by the one before.
    if (head > first_live_ && packets_[head - 1].type == PacketView::kDispatch) passed = head - 1;
    if (passed) return {Queue::STATE_RUNNING, *passed};
    if (FollowsWaitingBarrier(head)) return {Queue::STATE_BLOCKED, head - 1};
    return {Queue::STATE_RUNNING, head, v1::CERTAINTY_NEAR};
  }

  const std::span<const PacketView> packets_;
  const size_t first_live_;
  const uint32_t gpu_id_;
  const bool moved_last_;
  const WaveCheck has_waves_;
};

bool MovedLast(const abi::QueueView& queue, const QueueReading& reading) {
  return std::ranges::none_of(reading.queues, [&](const abi::QueueView& other) {
    return &other != &queue && other.gpu_id == queue.gpu_id && other.write_index != 0 &&
           (other.live_count != 0 || other.still_for_ns < queue.still_for_ns);
  });
}

void AddPackets(const abi::QueueView& view, absl::FunctionRef<std::string(uint64_t)> name_of,
                Queue& queue) {
  for (size_t place = 0; place < size_t{view.passed_count} + view.live_count; ++place) {
    const PacketView& from = view.packets[place];
    v1::Packet& packet = *queue.add_packets();
    packet.set_index(view.read_index - view.passed_count + place);
    if (v1::Packet::Type_IsValid(from.type))
      packet.set_type(static_cast<v1::Packet::Type>(from.type));
    if (v1::Packet::Signal_IsValid(from.signal))
      packet.set_signal(static_cast<v1::Packet::Signal>(from.signal));
    if (from.type == PacketView::kDispatch) packet.set_kernel(name_of(from.kernel_object));
    packet.set_waits(from.waits != 0);
  }
}

void SetPosition(const abi::QueueView& view, const Position& position, Queue& queue) {
  queue.set_state(position.state);
  queue.set_position(view.read_index - view.passed_count + position.place);
  if (position.state == Queue::STATE_EMPTY) return;
  queue.set_certainty(position.certainty);
  if (position.dispatch_before)
    queue.set_kernel_before(queue.packets(*position.dispatch_before).kernel());
  int64_t in_flight = view.live_dispatches;
  for (size_t place = queue.packets_size(); place-- > 0;) {
    if (view.packets[place].type != PacketView::kDispatch) continue;
    const bool is_unfinished = place >= position.place, is_live = place >= view.passed_count;
    in_flight += int{is_unfinished} - int{is_live};
    if (is_unfinished) queue.set_kernel(queue.packets(place).kernel());
  }
  queue.set_in_flight(std::max<int64_t>(in_flight, 0));
}

}  // namespace

v1::Watch LocateWork(const QueueReading& reading, WaveCheck has_waves, KernelNamer& namer) {
  std::map<uint32_t, std::optional<bool>> waves;
  auto has_waves_once = [&](uint32_t gpu_id) {
    return waves.contains(gpu_id) ? waves[gpu_id] : waves[gpu_id] = has_waves(gpu_id);
  };
  std::map<uint64_t, std::string> names;
  size_t name_bytes = 0;
  auto name_of = [&](uint64_t kernel_object) {
    // A node's answer has to fit in one message.
    constexpr size_t kMaxNameBytes = 64 * kKB, kShortNameBytes = 64;
    const auto [name, is_new] = names.try_emplace(kernel_object);
    if (is_new) {
      const auto symbol = reading.kernel_names.find(kernel_object);
      name->second = symbol != reading.kernel_names.end()
                         ? namer.Demangle(symbol->second)
                         : fmt::format("(kernel at {:#x})", kernel_object);
    }
    name_bytes += name->second.size();
    return name_bytes <= kMaxNameBytes ? name->second
                                       : ValidUtf8(name->second.substr(0, kShortNameBytes));
  };
  v1::Watch watch;
  watch.set_from_outside(reading.is_from_outside);
  watch.set_missed_queues(reading.missed_queues);
  for (const abi::QueueView& view : reading.queues) {
    Queue& queue = *watch.add_queues();
    queue.set_gpu_id(view.gpu_id);
    queue.set_queue_id(view.queue_id);
    queue.set_read_index(view.read_index);
    queue.set_write_index(view.write_index);
    queue.set_since_ns(Before(reading.taken_ns, view.still_for_ns));
    if (view.elsewhere_ago_ns != 0)
      queue.set_moved_after_ns(Before(reading.taken_ns, view.elsewhere_ago_ns));
    queue.set_is_intercepted(view.is_intercepted != 0);
    AddPackets(view, name_of, queue);
    SetPosition(view, Locator(view, MovedLast(view, reading), has_waves_once).Locate(), queue);
  }
  std::sort(watch.mutable_queues()->begin(), watch.mutable_queues()->end(),
            [](const Queue& a, const Queue& b) {
              return std::pair(a.gpu_id(), a.queue_id()) < std::pair(b.gpu_id(), b.queue_id());
            });
  return watch;
}

}  // namespace rocprofd::daemon

#include "agent-lib/hsa/queues/ring_view.h"

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "agent-lib/hsa/aql_packet.h"

namespace rocprofd::agent {
namespace {

using abi::PacketView;

constexpr uint64_t kMaxPacketsCounted = 4096;
constexpr uint64_t kKernelDescriptorAlignment = 64;
constexpr int kMaxTriesOnMovingQueue = 3;

struct BarrierValuePacket {
  uint64_t header;
  hsa_signal_t signal;
  int64_t value;
  int64_t mask;
  uint32_t condition;
  uint32_t unused[7];
};

// Returns nothing if there is no ordinary signal there, as after it has been destroyed.
std::optional<int64_t> ValueOfSignal(ReadableMemory& memory, hsa_signal_t signal) {
  int64_t kind_and_value[2];
  if (signal.handle == 0 || signal.handle % AMD_SIGNAL_ALIGN_BYTES != 0 ||
      !memory.Read(signal.handle, kind_and_value) || kind_and_value[0] != AMD_SIGNAL_KIND_USER) {
    return std::nullopt;
  }
  return kind_and_value[1];
}

bool Holds(const BarrierValuePacket& barrier, int64_t signal_value) {
  const int64_t value = signal_value & barrier.mask;
  switch (barrier.condition) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == barrier.value;
    case HSA_SIGNAL_CONDITION_NE:
      return value != barrier.value;
    case HSA_SIGNAL_CONDITION_LT:
      return value < barrier.value;
    default:
      return value >= barrier.value;
  }
}

// A live barrier may well wait for a signal that cannot be read. A passed one hardly does.
bool BarrierWaits(ReadableMemory& memory, const AqlPacket& packet, bool is_live) {
  if (static_cast<AmdFormat>(packet.setup & 0xff) == AmdFormat::kBarrierValue) {
    const auto barrier = std::bit_cast<BarrierValuePacket>(packet);
    const std::optional<int64_t> value = ValueOfSignal(memory, barrier.signal);
    return value ? !Holds(barrier, *value) : is_live && barrier.signal.handle != 0;
  }
  int met = 0, unmet = 0;
  for (const hsa_signal_t signal : std::bit_cast<hsa_barrier_and_packet_t>(packet).dep_signal) {
    if (signal.handle != 0) ++(ValueOfSignal(memory, signal).value_or(is_live) != 0 ? unmet : met);
  }
  return TypeOf(packet) == HSA_PACKET_TYPE_BARRIER_OR ? met == 0 : unmet != 0;
}

// A packet that the GPU has passed has lost its header. Where a dispatch has its workgroup's size,
// a barrier has zeros.
PacketView::Type TypeOfPassed(const AqlPacket& packet) {
  if (packet.workgroup_size_x == 0 && packet.workgroup_size_y == 0) return PacketView::kBarrier;
  const bool has_kernel =
      packet.kernel_object != 0 && packet.kernel_object % kKernelDescriptorAlignment == 0;
  return has_kernel ? PacketView::kDispatch : PacketView::kOther;
}

PacketView::Type TypeOfLive(const AqlPacket& packet) {
  if (LaunchesKernel(packet)) return PacketView::kDispatch;
  return KindOf(packet) == PacketKind::kBarrier ? PacketView::kBarrier : PacketView::kOther;
}

PacketView ViewPacket(ReadableMemory& memory, const AqlPacket& packet, bool is_live) {
  PacketView view{.type = is_live ? TypeOfLive(packet) : TypeOfPassed(packet)};
  if (view.type == PacketView::kDispatch) view.kernel_object = packet.kernel_object;
  if (view.type == PacketView::kBarrier) view.waits = BarrierWaits(memory, packet, is_live);
  if (const std::optional<int64_t> value = ValueOfSignal(memory, packet.completion_signal)) {
    view.signal = *value > 0 ? PacketView::kPending : PacketView::kDone;
  }
  return view;
}

void ViewPackets(ReadableMemory& memory, const hsa_queue_t& queue, abi::QueueView& view) {
  const uint64_t read = view.read_index, size = queue.size;
  const uint64_t reserved = std::min(view.write_index - std::min(read, view.write_index), size);
  // A slot a lap behind the write index may have been filled again.
  const uint64_t passed = std::min({uint64_t{abi::kPassedPacketsShown}, read, size - reserved});
  const auto ring = reinterpret_cast<uint64_t>(queue.base_address);
  uint64_t signals[std::size(abi::QueueView().packets)] = {};
  size_t shown = 0;
  view.passed_count = view.live_count = 0;
  view.live_dispatches = 0;
  for (uint64_t step = 0; step < passed + std::min(reserved, kMaxPacketsCounted); ++step) {
    const bool is_live = step >= passed;
    AqlPacket packet{};
    if (!memory.Read(ring + (read - passed + step) % size * sizeof packet, packet)) packet = {};
    if (is_live && KindOf(packet) == PacketKind::kInvalid) return;
    view.live_dispatches += is_live && LaunchesKernel(packet);
    // A signal that is in use again says nothing of its earlier packet.
    for (size_t earlier = 0; earlier < shown; ++earlier) {
      PacketView::Signal& signal = view.packets[earlier].signal;
      if (signal == PacketView::kPending && signals[earlier] == packet.completion_signal.handle)
        signal = PacketView::kUnknown;
    }
    if (view.live_count == abi::kLivePacketsShown) continue;
    ++(is_live ? view.live_count : view.passed_count);
    signals[shown] = packet.completion_signal.handle;
    view.packets[shown++] = ViewPacket(memory, packet, is_live);
  }
}

}  // namespace

bool ViewRing(ReadableMemory& memory, abi::QueueView& view) {
  const uint64_t read_address = view.descriptor + offsetof(amd_queue_t, read_dispatch_id);
  const uint64_t write_address = view.descriptor + offsetof(amd_queue_t, write_dispatch_id);
  hsa_queue_t queue;
  if (!memory.Read(view.descriptor, queue) || !std::has_single_bit(queue.size)) return false;
  for (int tries = 1;; ++tries) {
    if (!memory.Read(read_address, view.read_index) ||
        !memory.Read(write_address, view.write_index)) {
      return false;
    }
    ViewPackets(memory, queue, view);
    uint64_t read_after = 0;
    if (!memory.Read(read_address, read_after)) return false;
    if (read_after == view.read_index || tries == kMaxTriesOnMovingQueue) return true;
  }
}

}  // namespace rocprofd::agent

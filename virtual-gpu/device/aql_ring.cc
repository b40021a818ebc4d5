#include "virtual-gpu/device/aql_ring.h"

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cstring>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {

void AqlRing::OnDoorbell(uint64_t value) {
  write_index_ = memory_.AtomicAt<uint64_t>(ring_.write_pointer, "a write index");
  if (value >= write_index_) {
    Fault("a doorbell was rung for packet %" PRIu64 ", but the write index is only %" PRIu64, value,
          write_index_);
  }
  rung_index_ = std::max(rung_index_, value + 1);
}

// The write index also counts slots that their producers are still filling, or waiting for.
void AqlRing::NoticeValidPackets() {
  const uint64_t first = valid_index_;
  const uint64_t end = std::min(write_index_, read_index_ + Capacity());
  while (valid_index_ < end && IsValid(valid_index_)) ++valid_index_;
  if (valid_index_ > first) batches_.push_back({valid_index_, CeilToTick(NowNs())});

  // Not before the doorbell: HIP's graphs copy packets whose headers are already valid.
  while (read_index_ + as_rung_.size() < std::min(valid_index_, rung_index_)) {
    as_rung_.push_back(Slot(read_index_ + as_rung_.size()));
  }
}

bool AqlRing::IsUnrung() const {
  // Nothing makes the runtime keep an idle queue's memory mapped.
  return empty() && read_index_ >= write_index_ && memory_.Find(ring_.base, ring_.bytes) &&
         memory_.Find(ring_.write_pointer, sizeof(uint64_t)) &&
         memory_.AtomicAt<uint64_t>(ring_.write_pointer, "a write index") > read_index_ &&
         IsValid(read_index_);
}

const AqlPacket& AqlRing::Front() const {
  const AqlPacket& packet = Slot(read_index_);
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): other formats use the padding.
  if (!as_rung_.empty() && memcmp(&packet.common, &as_rung_.front().common, sizeof packet) != 0) {
    Fault("packet %" PRIu64 " changed after its header became valid", read_index_);
  }
  return packet;
}

void AqlRing::PopFront() {
  Front();
  if (!as_rung_.empty()) as_rung_.pop_front();
  std::atomic_ref(Slot(read_index_).common.header)
      .store(HSA_PACKET_TYPE_INVALID, std::memory_order_release);
  if (++read_index_ == batches_.front().end_index) batches_.pop_front();
  memory_.AtomicAt<uint64_t>(ring_.read_pointer, "a read index")
      .store(read_index_, std::memory_order_release);
}

AqlPacket& AqlRing::Slot(uint64_t index) const {
  return memory_.At<AqlPacket>(ring_.base + index % Capacity() * sizeof(AqlPacket), "a packet");
}

bool AqlRing::IsValid(uint64_t index) const {
  return AqlPacket::TypeOf(std::atomic_ref(Slot(index).common.header)) != HSA_PACKET_TYPE_INVALID;
}

}  // namespace rocprofd::vgpu

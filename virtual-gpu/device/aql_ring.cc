#include "virtual-gpu/device/aql_ring.h"

#include <algorithm>
#include <atomic>
#include <cinttypes>
#include <cstddef>
#include <cstring>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {

void AqlRing::OnDoorbell(uint64_t value) {
  const uint64_t in_memory = memory_.AtomicAt<uint64_t>(ring_.write_pointer, "a write index");
  if (value >= in_memory && doorbell_ahead_ == DoorbellAhead::kRefuse) {
    Fault("a doorbell was rung for packet %" PRIu64 ", but the write index is only %" PRIu64, value,
          in_memory);
  }
  write_index_ = doorbell_ahead_ == DoorbellAhead::kRun
                     ? std::max({write_index_, in_memory, value + 1})
                     : in_memory;
  rung_index_ = std::max(rung_index_, std::min(value + 1, write_index_));
}

// The write index also counts slots that their producers are still filling, or waiting for.
void AqlRing::NoticeValidPackets() {
  const uint64_t first = valid_index_;
  const uint64_t end = std::min(write_index_, read_index_ + Capacity());
  while (valid_index_ < end && IsValid(valid_index_)) ++valid_index_;
  if (valid_index_ > first) batches_.push_back({valid_index_, CeilToTick(NowNs())});

  // A packet may change until it is rung: HIP's graphs copy packets whose headers are already
  // valid.
  while (read_index_ + as_rung_.size() < std::min(valid_index_, rung_index_)) {
    as_rung_.push_back(Slot(read_index_ + as_rung_.size()));
  }
}

bool AqlRing::IsUnrung() const {
  // A lap ahead of the read index, the slot still holds a packet that has run.
  return empty() && front_index_ >= write_index_ && front_index_ < read_index_ + Capacity() &&
         IsMapped() &&
         memory_.AtomicAt<uint64_t>(ring_.write_pointer, "a write index") > front_index_ &&
         IsValid(front_index_);
}

const AqlPacket& AqlRing::Front() const {
  CheckUnchanged(front_index_);
  return Slot(front_index_);
}

void AqlRing::PopFront() {
  CheckUnchanged(front_index_);
  if (++front_index_ == batches_.front().end_index) batches_.pop_front();
}

void AqlRing::ReleaseSlot() {
  CheckUnchanged(read_index_);
  if (!as_rung_.empty()) as_rung_.pop_front();
  std::atomic_ref(Slot(read_index_).common.header)
      .store(HSA_PACKET_TYPE_INVALID, std::memory_order_release);
  memory_.AtomicAt<uint64_t>(ring_.read_pointer, "a read index")
      .store(++read_index_, std::memory_order_release);
}

bool AqlRing::IsMapped() const {
  return memory_.Find(ring_.base, ring_.bytes) &&
         memory_.Find(ring_.read_pointer, sizeof(uint64_t)) &&
         memory_.Find(ring_.write_pointer, sizeof(uint64_t));
}

const amd_queue_t& AqlRing::Descriptor() const {
  return memory_.At<amd_queue_t>(ring_.read_pointer - offsetof(amd_queue_t, read_dispatch_id),
                                 "a queue's descriptor");
}

void AqlRing::CheckUnchanged(uint64_t index) const {
  if (index - read_index_ >= as_rung_.size()) return;
  const AqlPacket& as_rung = as_rung_[index - read_index_];
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): other formats use the padding.
  if (memcmp(&Slot(index).common, &as_rung.common, sizeof as_rung) != 0) {
    Fault("packet %" PRIu64 " changed after its header became valid", index);
  }
}

AqlPacket& AqlRing::Slot(uint64_t index) const {
  return memory_.At<AqlPacket>(ring_.base + index % Capacity() * sizeof(AqlPacket), "a packet");
}

bool AqlRing::IsValid(uint64_t index) const {
  return AqlPacket::TypeOf(std::atomic_ref(Slot(index).common.header)) != HSA_PACKET_TYPE_INVALID;
}

}  // namespace rocprofd::vgpu

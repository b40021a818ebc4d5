// The device's end of an AQL ring. It holds producers to their side of the protocol: reserve a
// slot, write the body, then the header, ring with the slot's index, and leave the packet alone. An
// AqlQueue owns it, on the engine's thread.
#pragma once

#include <hsa/amd_hsa_queue.h>

#include <cstdint>
#include <deque>

#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/aql_packet.h"
#include "virtual-gpu/device/queue.h"
#include "virtual-gpu/node/queue_behaviour.h"

namespace rocprofd::vgpu {

class AqlRing {
 public:
  AqlRing(const RingAddresses& ring, const GpuMemory& memory, DoorbellAhead doorbell_ahead)
      : ring_(ring), memory_(memory), doorbell_ahead_(doorbell_ahead) {}

  void OnDoorbell(uint64_t value);
  void NoticeValidPackets();
  // Whether the next packet is valid, but no doorbell can have announced it.
  bool IsUnrung() const;

  bool empty() const { return batches_.empty(); }
  // The oldest packet that has not been popped, when it was first seen, and its place in the ring.
  const AqlPacket& Front() const;
  uint64_t front_seen_ns() const { return batches_.front().seen_ns; }
  uint64_t front_slot() const { return front_index_ % Capacity(); }
  void PopFront();
  // Gives the slot of the oldest popped packet back to the producers.
  void ReleaseSlot();

  // Nothing makes the runtime keep an idle queue's memory mapped.
  bool IsMapped() const;

  const RingAddresses& addresses() const { return ring_; }
  // Finds the runtime's description of the queue from the read index, as the firmware does.
  const amd_queue_t& Descriptor() const;

 private:
  // The packets before `end_index` were valid at `seen_ns`.
  struct Batch {
    uint64_t end_index;
    uint64_t seen_ns;
  };

  uint64_t Capacity() const { return ring_.bytes / sizeof(AqlPacket); }
  AqlPacket& Slot(uint64_t index) const;
  bool IsValid(uint64_t index) const;
  void CheckUnchanged(uint64_t index) const;

  RingAddresses ring_;
  GpuMemory memory_;
  DoorbellAhead doorbell_ahead_;

  uint64_t read_index_ = 0;
  uint64_t front_index_ = 0;
  uint64_t valid_index_ = 0;
  // One past the highest value that the doorbell was seen to have.
  uint64_t rung_index_ = 0;
  // The write index at the last doorbell. A device that polls can miss one producer's doorbell
  // behind another's, so packets run up to this index.
  uint64_t write_index_ = 0;
  std::deque<Batch> batches_;
  std::deque<AqlPacket> as_rung_;  // Copies of the rung packets, from the read index on.
};

}  // namespace rocprofd::vgpu

// AQL packets as plain words, and the steps of submitting one, for the programs that take those
// steps in an unusual order.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {

using RawPacket = std::array<uint32_t, 16>;

inline constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;

inline RawPacket Barrier(hsa_signal_t completion, hsa_signal_t dependency = {},
                         uint32_t fences = 0) {
  return std::bit_cast<RawPacket>(hsa_barrier_and_packet_t{
      .header = static_cast<uint16_t>(HSA_PACKET_TYPE_BARRIER_AND | kBarrierBit | fences),
      .dep_signal = {dependency},
      .completion_signal = completion});
}

inline RawPacket& SlotOf(const Queue& queue, uint64_t index) {
  return static_cast<RawPacket*>(queue.get()->base_address)[index % queue.get()->size];
}

// The first word makes the packet valid, so it goes in last.
inline void WritePacket(const Queue& queue, uint64_t index, const RawPacket& packet) {
  RawPacket& slot = SlotOf(queue, index);
  std::copy(packet.begin() + 1, packet.end(), slot.begin() + 1);
  std::atomic_ref(slot[0]).store(packet[0]);
}

inline void RingDoorbell(const Queue& queue, uint64_t index) {
  hsa_signal_store_screlease(queue.get()->doorbell_signal, index);
}

}  // namespace rocprofd::test

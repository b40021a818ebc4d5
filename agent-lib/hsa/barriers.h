#pragma once

#include <hsa/hsa.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "agent-lib/hsa/queue_pacer.h"

namespace rocprofd::agent {

// Whether `packet` holds its queue up until a signal changes: a barrier with a dependency, or AMD's
// barrier-value packet. Barriers that only order work, as most of HIP's do, are not.
inline bool WaitsForSignal(const Packet& packet) {
  constexpr uint8_t kBarrierValueFormat = 2;
  hsa_barrier_and_packet_t barrier;
  std::memcpy(&barrier, &packet, sizeof barrier);
  switch (static_cast<uint8_t>(packet.header)) {
    case HSA_PACKET_TYPE_BARRIER_AND:
    case HSA_PACKET_TYPE_BARRIER_OR:
      return std::ranges::any_of(barrier.dep_signal, &hsa_signal_t::handle);
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:  // Its one signal lies where a barrier's first does.
      return static_cast<uint8_t>(barrier.reserved0) == kBarrierValueFormat &&
             barrier.dep_signal[0].handle != 0;
    default:
      return false;
  }
}

}  // namespace rocprofd::agent

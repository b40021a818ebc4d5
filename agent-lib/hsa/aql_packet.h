// The AQL packets that the agent meets in a queue, and what it needs to know of each type.
#pragma once

#include <hsa/hsa.h>

#include <algorithm>
#include <bit>
#include <cstdint>

namespace rocprofd::agent {

// Every packet has this size, and its header and completion signal in the same places.
using AqlPacket = hsa_kernel_dispatch_packet_t;

enum class PacketKind : uint8_t {
  kInvalid,  // The slot's producer has not finished, or the device has consumed it.
  kDispatch,
  kExtDispatch,
  kBarrier,
  kInterceptMarker,
  kPm4,
  kUnknown,
};

// A vendor-specific packet has one of these in its third byte.
enum class AmdFormat : uint8_t {
  kPm4 = 1,
  kBarrierValue = 2,
  kExtDispatch = 3,
  kInterceptMarker = 0xfe,
};

inline constexpr uint16_t kBarrierBit = 1 << HSA_PACKET_HEADER_BARRIER;

inline uint8_t TypeOf(const AqlPacket& packet) { return packet.header & 0xff; }

// The load pairs with the store by which the packet's producer, perhaps another thread, made it
// valid.
inline bool IsValid(const AqlPacket& slot) {
  return (__atomic_load_n(&slot.header, __ATOMIC_ACQUIRE) & 0xff) != HSA_PACKET_TYPE_INVALID;
}

inline PacketKind KindOf(const AqlPacket& packet) {
  if (TypeOf(packet) == HSA_PACKET_TYPE_KERNEL_DISPATCH) [[likely]] {
    return PacketKind::kDispatch;
  }
  switch (TypeOf(packet)) {
    case HSA_PACKET_TYPE_INVALID:
      return PacketKind::kInvalid;
    case HSA_PACKET_TYPE_BARRIER_AND:
    case HSA_PACKET_TYPE_BARRIER_OR:
      return PacketKind::kBarrier;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      break;
    default:
      return PacketKind::kUnknown;
  }
  switch (static_cast<AmdFormat>(packet.setup & 0xff)) {
    case AmdFormat::kPm4:
      return PacketKind::kPm4;
    case AmdFormat::kBarrierValue:
      return PacketKind::kBarrier;
    case AmdFormat::kExtDispatch:
      return PacketKind::kExtDispatch;
    case AmdFormat::kInterceptMarker:
      return PacketKind::kInterceptMarker;
  }
  return PacketKind::kUnknown;
}

inline bool LaunchesKernel(const AqlPacket& packet) {
  const PacketKind kind = KindOf(packet);
  return kind == PacketKind::kDispatch || kind == PacketKind::kExtDispatch;
}

// Whether a barrier holds its queue up until a signal changes. Most of HIP's only order work. A
// barrier-value packet has its one signal where the others have their first.
inline bool WaitsForSignal(const AqlPacket& packet) {
  const auto barrier = std::bit_cast<hsa_barrier_and_packet_t>(packet);
  return TypeOf(packet) == HSA_PACKET_TYPE_VENDOR_SPECIFIC
             ? barrier.dep_signal[0].handle != 0
             : std::ranges::any_of(barrier.dep_signal, &hsa_signal_t::handle);
}

// An ext dispatch, which gfx1250 brought, counts clusters of workgroups where a dispatch counts
// work-items. All else that the agent reads lies in the same place in both.
inline AqlPacket WithPlainGrid(const AqlPacket& ext_dispatch) {
  struct Clusters {
    uint32_t count_x;
    uint16_t count_y, count_z;
    uint8_t size_x, size_y, size_z, hint;
  };
  AqlPacket packet = ext_dispatch;
  const uint32_t words[] = {packet.grid_size_x, packet.grid_size_y, packet.grid_size_z};
  const auto clusters = std::bit_cast<Clusters>(words);
  packet.grid_size_x = clusters.count_x * clusters.size_x * packet.workgroup_size_x;
  packet.grid_size_y = uint32_t{clusters.count_y} * clusters.size_y * packet.workgroup_size_y;
  packet.grid_size_z = uint32_t{clusters.count_z} * clusters.size_z * packet.workgroup_size_z;
  return packet;
}

}  // namespace rocprofd::agent

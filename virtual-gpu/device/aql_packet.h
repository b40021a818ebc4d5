// The layouts of AQL packets, including AMD's vendor-specific ones.
#pragma once

#include <hsa/hsa.h>

#include <array>
#include <cstdint>

namespace rocprofd::vgpu {

// AMD's vendor-specific packets.
enum class AmdFormat : uint8_t { kPm4 = 1, kBarrierValue = 2, kExtDispatch = 3 };

struct AmdPm4Packet {
  uint16_t header;
  uint16_t format;
  std::array<uint32_t, 4> jump;
};

struct AmdBarrierValuePacket {
  uint16_t header;
  uint16_t format;
  hsa_signal_t signal;
  hsa_signal_value_t value;
  hsa_signal_value_t mask;
  uint32_t condition;  // An hsa_signal_condition_t.
};

// A dispatch whose grid is counted in clusters of workgroups, and which may wait for a signal.
struct AmdExtDispatchPacket {
  // Faults if the grid is empty, or too large for a plain dispatch.
  hsa_kernel_dispatch_packet_t AsPlainDispatch() const;

  uint16_t header;
  AmdFormat format;
  uint8_t setup;
  std::array<uint16_t, 3> workgroup_size;
  uint16_t reserved;
  uint32_t cluster_count_x;
  uint16_t cluster_count_y;
  uint16_t cluster_count_z;
  std::array<uint8_t, 3> cluster_size;
  uint8_t performance_hints;
  uint32_t private_segment_size;
  uint32_t group_segment_size;
  uint64_t kernel_object;
  void* kernarg_address;
  hsa_signal_t dependency;
  hsa_signal_t completion_signal;
};
static_assert(sizeof(AmdExtDispatchPacket) == 64);

// One slot of an AQL ring.
union AqlPacket {
  struct Common {
    uint16_t header;
    AmdFormat amd_format;
    std::array<uint64_t, 6> body;
    hsa_signal_t completion_signal;
  };

  static hsa_packet_type_t TypeOf(uint16_t header) {
    return static_cast<hsa_packet_type_t>(header & ((1 << HSA_PACKET_HEADER_WIDTH_TYPE) - 1));
  }

  static uint32_t AcquireScopeOf(uint16_t header) {
    return header >> HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE & 3;
  }
  static uint32_t ReleaseScopeOf(uint16_t header) {
    return header >> HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE & 3;
  }

  bool IsExtDispatch() const {
    return TypeOf(common.header) == HSA_PACKET_TYPE_VENDOR_SPECIFIC &&
           common.amd_format == AmdFormat::kExtDispatch;
  }

  Common common;
  hsa_kernel_dispatch_packet_t dispatch;
  hsa_barrier_and_packet_t barrier;  // A barrier-OR has the same layout.
  AmdPm4Packet pm4;
  AmdBarrierValuePacket barrier_value;
  AmdExtDispatchPacket ext_dispatch;
};
static_assert(sizeof(AqlPacket) == 64);

}  // namespace rocprofd::vgpu

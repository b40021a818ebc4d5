// How a dispatch divides into workgroups and waves, and how the hardware shares them out.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {

constexpr uint64_t DivideUp(uint64_t items, uint64_t size) { return (items + size - 1) / size; }

// What unit `rank` of `units` gets when `total` is shared out. The first units get the remainder.
constexpr uint64_t ShareOf(uint64_t total, uint64_t rank, uint64_t units) {
  return (total + units - 1 - rank) / units;
}

inline uint64_t WorkgroupSize(const hsa_kernel_dispatch_packet_t& packet) {
  return uint64_t{packet.workgroup_size_x} * packet.workgroup_size_y * packet.workgroup_size_z;
}

inline uint64_t WorkgroupCount(const hsa_kernel_dispatch_packet_t& packet) {
  return DivideUp(packet.grid_size_x, packet.workgroup_size_x) *
         DivideUp(packet.grid_size_y, packet.workgroup_size_y) *
         DivideUp(packet.grid_size_z, packet.workgroup_size_z);
}

inline uint32_t WavesPerWorkgroup(const hsa_kernel_dispatch_packet_t& packet) {
  return DivideUp(WorkgroupSize(packet), kLanesPerWave);
}

}  // namespace rocprofd::vgpu

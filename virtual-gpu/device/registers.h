// The registers of gfx9 that more than one unit of the virtual GPU models, numbered in dwords.
#pragma once

#include <cstdint>

namespace rocprofd::vgpu {

inline constexpr uint32_t kComputePerfcountEnable = 0x2e0b;
inline constexpr uint32_t kGrbmGfxIndex = 0xc200;
inline constexpr uint32_t kCpPerfmonControl = 0xd808;
inline constexpr uint32_t kPerfmonClockControl = 0xdcbf;

// A value of GRBM_GFX_INDEX, which selects the copies of a register that an access reaches.
struct GfxIndex {
  static constexpr uint32_t kBroadcast = 0xe0000000;

  bool all_engines() const { return word >> 31 & 1; }
  bool all_instances() const { return word >> 30 & 1; }
  uint32_t engine() const { return word >> 16 & 0xff; }
  uint32_t shader_array() const { return word >> 8 & 0xff; }
  uint32_t instance() const { return word & 0xff; }

  uint32_t word = kBroadcast;
};

}  // namespace rocprofd::vgpu

// The GPU registers, and values for them, that thread trace, counters and rocprofd-cleanup have in
// common. Addresses count dwords.
#pragma once

#include <cstdint>

namespace rocprofd::agent::registers {

// GRBM_GFX_INDEX selects the shader engine and instance that later accesses reach.
inline constexpr uint32_t kGrbmGfxIndex = 0xc200;
inline constexpr uint32_t kBroadcast = 0xe0000000;

// The SQ block counts a queue's waves only if the queue has this register set.
inline constexpr uint32_t kComputePerfcountEnable = 0x2e0b;

inline constexpr uint32_t kPerfmonControl = 0xd808;
inline constexpr uint32_t kPerfmonReset = 0, kPerfmonStart = 1, kPerfmonStop = 2;

// A value of 1 keeps the counters' clocks running, and 0 lets them be gated again.
inline constexpr uint32_t kPerfmonClockControl = 0xdcbf;

}  // namespace rocprofd::agent::registers

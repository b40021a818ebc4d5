// Writes the tokens of a finished kernel's waves, on the engine's thread.
#pragma once

#include <cstdint>

#include "virtual-gpu/sqtt/token_buffer.h"

namespace rocprofd::vgpu {

// The part of a finished kernel that ran on one shader engine.
struct EngineWork {
  uint64_t start_ns;
  uint64_t end_ns;
  uint64_t code_address;
  uint64_t workgroups;
  uint32_t waves_per_workgroup;
  uint32_t compute_units;
};

// What the engine's registers ask to have in detail.
struct TraceFocus {
  uint32_t compute_unit;
  uint32_t simd_mask;
  uint32_t counters;
  uint32_t counter_period;
};

// Workgroups go to the CUs in turn, and a CU's waves to its SIMDs in turn. Waves that find no slot
// form further rounds, which share the kernel's time equally. Returns how many waves there were.
uint64_t WriteWaves(const EngineWork& work, const TraceFocus& focus, TokenBuffer& buffer);

}  // namespace rocprofd::vgpu

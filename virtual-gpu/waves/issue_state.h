// What gfx942 and gfx950 note about a wave when they sample it stochastically, as the trap handler
// copies it from SQ_PERF_SNAPSHOT_DATA and the registers after it. Plain data.
#pragma once

#include <cstdint>

namespace rocprofd::vgpu {

struct IssueState {
  // For a wave at the instruction that starts with this dword. Nothing executes, so `random`
  // decides whether it issued, and whether the snapshot failed, as some do on hardware.
  static IssueState Of(uint32_t instruction, uint64_t random);

  bool IsValid() const;
  // How far beyond the instruction the sample's PC is.
  uint32_t PcExcess() const;

  uint32_t state;
  uint32_t waves_on_cu;  // And a flag in the highest bit.
  uint32_t unused;
};

}  // namespace rocprofd::vgpu

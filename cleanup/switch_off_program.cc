#include "cleanup/switch_off_program.h"

#include "agent-lib/sources/lease/gpu_registers.h"
#include "agent-lib/sources/lease/pm4.h"
#include "agent-lib/sources/thread_trace/gfx9_programs.h"

namespace rocprofd::cleanup {
namespace {

using namespace agent::registers;

// SQ_THREAD_TRACE_CTRL. Zero is off, and lets no wave stall.
constexpr uint32_t kGfx10Control = 0x2347;
constexpr uint32_t kLaterControl = 0xd9ec;

}  // namespace

std::vector<uint32_t> SwitchOffProgram(const daemon::Leftover& leftover, uint64_t page) {
  const uint32_t generation = leftover.gfx_target_version / 10000;
  const bool only_counts = leftover.kind == daemon::Leftover::Kind::kCounters;
  if (generation == 9 && !only_counts) {
    // With no engine in its mask, the agent's stop has only the writes that reach all of them.
    return agent::gfx9::StopProgram({.buffer_bytes = abi::kTracePageBytes,
                                     .xccs = 1,
                                     .engines_per_xcc = 1,
                                     .counter_count = leftover.has_counters},
                                    page, page);
  }
  // Each generation's register is written in the way that aqlprofile writes it.
  agent::pm4::Builder out;
  out.Set(kGrbmGfxIndex, kBroadcast);
  if (only_counts) {
    out.Set(kPerfmonControl, kPerfmonStop);
    out.Set(kPerfmonClockControl, 0);
  } else if (generation == 10) {
    out.CopyToPrivilegedRegister(kGfx10Control, 0);
  } else if (generation == 11) {
    out.Set(kLaterControl, 0);
  } else {
    out.CopyToRegister(kLaterControl, 0);
  }
  out.DrainCompute();
  return out.Take();
}

}  // namespace rocprofd::cleanup

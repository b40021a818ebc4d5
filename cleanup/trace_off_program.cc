#include "cleanup/trace_off_program.h"

#include "agent-lib/sources/lease/pm4.h"
#include "agent-lib/sources/thread_trace/gfx9_programs.h"

namespace rocprofd::cleanup {
namespace {

constexpr uint32_t kGrbmGfxIndex = 0xc200;
constexpr uint32_t kBroadcast = 0xe0000000;
// SQ_THREAD_TRACE_CTRL. Zero is off, and lets no wave stall.
constexpr uint32_t kGfx10Control = 0x2347;
constexpr uint32_t kLaterControl = 0xd9ec;
constexpr uint32_t kPerfmonControl = 0xd808;
constexpr uint32_t kStopCounting = 2;
// Zero lets the clocks be gated again.
constexpr uint32_t kPerfmonClockControl = 0xdcbf;

}  // namespace

std::vector<uint32_t> TraceOffProgram(const daemon::Leftover& trace, uint64_t page) {
  const uint32_t generation = trace.gfx_target_version / 10000;
  const bool only_counts = trace.kind == daemon::Leftover::Kind::kCounters;
  if (generation == 9 && !only_counts) {
    // With no engine in its mask, the agent's stop has only the writes that reach all of them.
    return agent::gfx9::StopProgram({.buffer_bytes = abi::kTracePageBytes,
                                     .xccs = 1,
                                     .engines_per_xcc = 1,
                                     .counter_count = trace.has_counters},
                                    page, page);
  }
  // Each generation's register is written in the way that aqlprofile writes it.
  agent::pm4::Builder out;
  out.Set(kGrbmGfxIndex, kBroadcast);
  if (only_counts) {
    out.Set(kPerfmonControl, kStopCounting);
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

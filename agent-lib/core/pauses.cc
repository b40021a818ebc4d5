#include "agent-lib/core/pauses.h"

#include <algorithm>

#include "agent-lib/core/process_state.h"

namespace rocprofd::agent {
namespace {

constexpr uint64_t kKept = abi::PauseLog::kKept;

// Several threads may copy a change at once, since each writes the same values.
void CopyChanges(uint64_t first, abi::PauseLog& log) {
  const PauseState& state = g_process.pauses;
  const uint64_t end = state.changes;
  const auto& times = g_probes.clock() == abi::Clock::kTsc ? state.tsc : state.boottime;
  for (uint64_t change = std::max(first, end - std::min(end, kKept)); change < end; ++change)
    log.times[change % kKept] = times[change % kKept].load();
  for (uint64_t seen = log.changes; seen < end && !log.changes.compare_exchange_weak(seen, end);) {
  }
}

}  // namespace

// The time is stored before the change counts. Of threads that race, any one's time will do.
void SetPaused(bool paused) {
  PauseState& state = g_process.pauses;
  uint64_t change = state.changes;
  do {
    if ((change % 2 == 1) == paused) break;
    const EarlyTime now;
    state.tsc[change % kKept] = now.tsc;
    state.boottime[change % kKept] = now.boottime;
  } while (!state.changes.compare_exchange_weak(change, change + 1));
  if (SharedRegion* region = g_region)
    CopyChanges(region->header().pauses.changes, region->header().pauses);
}

bool IsPaused() { return g_process.pauses.changes.load(std::memory_order_relaxed) % 2 == 1; }

void PublishPauses(SharedRegion& region, bool from_the_start) {
  const uint64_t changes = g_process.pauses.changes;
  CopyChanges(from_the_start ? 0 : changes - changes % 2, region.header().pauses);
}

}  // namespace rocprofd::agent

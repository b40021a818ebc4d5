// Whether the program has paused its profiling, as with roctxProfilerPause. The probes keep
// recording, for the flight recorder's sake, and the daemon's sessions leave that time out. There
// is one state for the process. Any thread may change it at any time, also in a signal handler.
#pragma once

#include "agent-lib/core/shared_region.h"

namespace rocprofd::agent {

// Pauses do not nest, so a second call with the same value does nothing.
void SetPaused(bool paused);
bool IsPaused();

// The agent's thread calls this once `region` has become g_region. With `from_the_start`, the
// daemon also hears of the pauses that are over.
void PublishPauses(SharedRegion& region, bool from_the_start);

}  // namespace rocprofd::agent

// Writes markers and the ends of ranges, from any thread. A program often opens a range before its
// first GPU call, when no daemon has been asked yet. Such markers wait in a buffer of fixed size.
#pragma once

#include "rocprofd/records.h"

namespace rocprofd::agent {

// `marker` may be a Completion, which is shorter. This sets its time and its thread.
void WriteMarker(rocprofd_marker_t marker, const char* text);

// Called once the probes are decided. It records the markers that have waited, if a session wants
// them.
void FlushEarlyMarkers();

}  // namespace rocprofd::agent

#pragma once

namespace rocprofd::agent {

// A program often opens a range before its first GPU call. Such markers wait in memory; this
// records them if a session wants them, and forgets them.
void FlushEarlyMarkers();

}  // namespace rocprofd::agent

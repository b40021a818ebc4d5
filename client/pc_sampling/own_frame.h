// Chooses the line that an inlined instruction is charged to: the one that its user can change.
#pragma once

#include <cstddef>
#include <span>

#include "client/pc_sampling/debug_info.h"

namespace rocprofd::analysis {

// Returns the index of the innermost frame that is not in an installed header. If all are, it is
// the innermost that is at least not the compiler's or HIP's. `frames` is not empty, and has the
// innermost first.
size_t OwnFrameOf(std::span<const Frame> frames);

}  // namespace rocprofd::analysis

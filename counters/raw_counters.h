// The events that the hardware counts, by AMD's names for them. Pure functions, for any thread.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rocprofd/v1/counters.pb.h"

namespace rocprofd::counters {

// Returns the counters without their dimensions, which depend on the GPU. An unknown architecture
// has none.
std::vector<v1::CounterDefinition> RawCounters(std::string_view architecture);

// Respells the names in `text`, which are gfx942's: gfx90a does not number L2's port to the fabric.
std::string AsNamedOn(std::string_view architecture, std::string_view text);

}  // namespace rocprofd::counters

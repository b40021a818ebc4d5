// The parts of the JSON of `report` and `diff` that hardware counts fill. The keys never change,
// and docs/counters.md lists them.
#pragma once

#include "client/analysis/counter_diff.h"
#include "client/cli/json.h"

namespace rocprofd::cli {

Json CountersJson(const analysis::CaptureView& view, const analysis::CounterReport& report);
Json CountsChangeJson(const analysis::CountsChange& change);

}  // namespace rocprofd::cli

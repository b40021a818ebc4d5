// Writes a capture's hardware counts as CSV files.
#pragma once

#include <string>

#include "client/analysis/capture_view.h"

namespace rocprofd::exporters {

// Adds PID_counter_collection.csv and PID_counter_stats.csv for each process that was counted, and
// gpu_counters.csv for whole GPUs.
absl::Status WriteCounterCsv(analysis::CaptureView& view, const std::string& directory);

}  // namespace rocprofd::exporters

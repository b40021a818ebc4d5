// Writes a capture's PC samples as CSV files.
#pragma once

#include <string>

#include "client/analysis/capture_view.h"

namespace rocprofd::exporters {

// Adds PID_pc_sampling_host_trap.csv or PID_pc_sampling_stochastic.csv for each sampled process.
// Samples from registers have the columns of host traps, and go to that file.
absl::Status WriteSampleCsv(analysis::CaptureView& view, const std::string& directory);

}  // namespace rocprofd::exporters

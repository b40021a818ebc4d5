// Writes a capture's PC samples in the formats that have a place for them.
#pragma once

#include <string>

#include "client/analysis/capture_view.h"
#include "client/output/staged_file.h"

namespace rocprofd::exporters {

// Adds PID_pc_sampling_host_trap.csv or PID_pc_sampling_stochastic.csv for each sampled process.
// Samples from registers have the columns of host traps, and go to that file.
absl::Status WriteSampleCsv(analysis::CaptureView& view, const std::string& directory);

absl::Status WritePprof(analysis::CaptureView& view, const output::StagedFile& staged);

}  // namespace rocprofd::exporters

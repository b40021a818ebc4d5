// The CSV files that have no row for each event.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/status.h"
#include "client/analysis/capture_view.h"
#include "client/analysis/distribution.h"

namespace rocprofd::exporters {

struct StatsRow {
  std::string name;
  analysis::Moments durations;
};

absl::Status WriteStatsCsv(const std::string& path, std::vector<StatsRow> rows);
absl::Status WriteAgentsCsv(const std::string& path, const v1::Node& node);
// Writes the process's rank, job, host and command.
absl::Status WriteProcessCsv(const std::string& path, const analysis::Process& process);

// Threads, streams and GPUs, by their ids.
using NameSubjects = std::set<std::pair<rocprofd_name_subject_t, uint32_t>>;
// Writes the names that the process gave to the subjects, or no file if it named none.
absl::Status WriteNamesCsv(const std::string& path, analysis::CaptureView& view,
                           const analysis::Process& process, const NameSubjects& subjects);

}  // namespace rocprofd::exporters

// The CSV files that have no row for each event.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "client/analysis/distribution.h"
#include "client/analysis/process.h"

namespace rocprofd::exporters {

struct StatsRow {
  std::string name;
  analysis::Moments durations;
};

absl::Status WriteStatsCsv(const std::string& path, std::vector<StatsRow> rows);
absl::Status WriteAgentsCsv(const std::string& path, const v1::Node& node);

}  // namespace rocprofd::exporters

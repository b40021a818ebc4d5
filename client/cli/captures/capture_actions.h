// `rocprofctl report`, `diff` and `export`, without their flags. They run on the main thread.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/analysis/filter.h"
#include "client/cli/command.h"

namespace rocprofd::cli {

struct ReportRequest {
  std::string path;
  analysis::FilterOptions filter;
  std::vector<std::string> by;
  std::string step_at;
  size_t top = 20;
};
Outcome RunReport(const ReportRequest& request, const Globals& globals);

struct DiffRequest {
  std::string before_path;
  std::string after_path;
  analysis::FilterOptions filter;
  std::optional<double> threshold_percent;
};
Outcome RunDiff(const DiffRequest& request, const Globals& globals);

struct ExportRequest {
  std::string path;
  analysis::FilterOptions filter;
  std::string format;
  std::string output;
  bool by_queue = false;
};
std::vector<std::string> ExportFormats();
Outcome RunExport(const ExportRequest& request, const Globals& globals);

}  // namespace rocprofd::cli

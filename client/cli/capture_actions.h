// What the commands that read captures do.
#pragma once

#include <string>
#include <vector>

#include "client/analysis/filter.h"
#include "client/cli/command.h"

namespace rocprofd::cli {

struct ReportRequest {
  std::string path;
  analysis::FilterOptions filter;
  std::string by;
  size_t top = 20;
};
Outcome RunReport(const ReportRequest& request, const Globals& globals);

struct ExportRequest {
  std::string path;
  analysis::FilterOptions filter;
  std::string format;
  std::string output;
};
std::vector<std::string> ExportFormats();
Outcome RunExport(const ExportRequest& request, const Globals& globals);

}  // namespace rocprofd::cli

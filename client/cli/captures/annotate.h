// `rocprofctl annotate`, which shows a capture's PC samples beside the code.
#pragma once

#include <string>

#include "client/analysis/filter.h"
#include "client/cli/command.h"

namespace rocprofd::cli {

struct AnnotateRequest {
  std::string path;
  analysis::FilterOptions filter;
  std::string by = "instruction";
  size_t top = 20;
};

// Ranks each kernel's instructions, or its source lines, by their PC samples.
Outcome RunAnnotate(const AnnotateRequest& request, const Globals& globals);

}  // namespace rocprofd::cli

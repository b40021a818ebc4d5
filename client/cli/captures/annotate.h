// `rocprofctl annotate`, which shows a capture's PC samples or thread traces beside the code.
#pragma once

#include <string>
#include <vector>

#include "client/analysis/filter.h"
#include "client/cli/command.h"

namespace rocprofd::cli {

struct AnnotateRequest {
  std::string path;
  analysis::FilterOptions filter;
  std::string by = "instruction";
  size_t top = 20;
  bool listing = false;
  std::vector<std::string> source_folders;
};

// Ranks each kernel's instructions or source lines by their cost, or lists it in program order.
Outcome RunAnnotate(const AnnotateRequest& request, const Globals& globals);

}  // namespace rocprofd::cli

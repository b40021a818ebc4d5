// `rocprofctl merge`, which makes one capture from several.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"

namespace rocprofd::cli {

struct MergeRequest {
  std::vector<std::string> paths;
  std::string output;
};

Outcome RunMerge(const MergeRequest& request, const Globals& globals);

}  // namespace rocprofd::cli

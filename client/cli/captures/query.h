// `rocprofctl query`: prints the answer to an SQL statement about a capture.
#pragma once

#include <string>

#include "client/analysis/filter.h"
#include "client/cli/command.h"

namespace rocprofd::cli {

struct QueryRequest {
  std::string path;
  std::string sql;
  analysis::FilterOptions filter;
  bool csv = false;
};
Outcome RunQuery(const QueryRequest& request, const Globals& globals);

}  // namespace rocprofd::cli

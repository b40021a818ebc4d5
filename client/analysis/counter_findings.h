// The report's findings about what bounds the counted kernels that took longest.
#pragma once

#include <vector>

#include "client/analysis/report.h"

namespace rocprofd::analysis {

void AddRooflineFindings(const Report& report, std::vector<Finding>& findings);

}  // namespace rocprofd::analysis

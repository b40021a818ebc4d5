// The report's findings about GPU faults, and about what the runtime and the driver did.
#pragma once

#include <vector>

#include "client/analysis/report.h"

namespace rocprofd::analysis {

void AddFaultFindings(const CaptureView& view, std::vector<Finding>& findings);
void AddStallFindings(const Report& report, std::vector<Finding>& findings);

}  // namespace rocprofd::analysis

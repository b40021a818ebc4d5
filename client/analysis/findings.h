// The few sentences with which a report opens. Each has its evidence, and none is said where the
// capture does not carry it.
#pragma once

#include <vector>

#include "client/analysis/report.h"

namespace rocprofd::analysis {

// Returns the findings, the most urgent first. The rest of the report must be complete.
std::vector<Finding> DrawFindings(const CaptureView& view, const Report& report);

}  // namespace rocprofd::analysis

// Says what went on during each of the longest gaps of a report.
#pragma once

#include <vector>

#include "client/analysis/report.h"

namespace rocprofd::analysis {

// Fills in each gap's `causes` and `host`, from the thread that launched the next kernel and from
// its process's copies and cross-thread ranges. Reads only the blocks that touch a gap.
absl::Status ExplainGaps(CaptureView& view, const CodeLoads& loads, std::vector<Gap>& gaps);

}  // namespace rocprofd::analysis

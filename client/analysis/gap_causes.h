#pragma once

#include <vector>

#include "client/analysis/report.h"

namespace rocprofd::analysis {

// Fills in each gap's `host`, from the thread that launched the kernel that ended it, and from that
// process's copies and cross-thread ranges. Reads only the blocks that touch a gap.
absl::Status ExplainGaps(CaptureView& view, std::vector<Gap>& gaps);

}  // namespace rocprofd::analysis

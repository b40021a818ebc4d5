#pragma once

#include "client/analysis/report.h"

namespace rocprofd::cli {

// Each table has at most `top` rows, unless that is 0.
void PrintReportText(analysis::CaptureView& view, const analysis::Report& report, size_t top);

}  // namespace rocprofd::cli

// Prints reports and comparisons as tables, on standard output.
#pragma once

#include "client/analysis/diff.h"
#include "client/analysis/report.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::cli {

// Each table has at most `top` rows, unless that is 0.
void PrintReportText(analysis::CaptureView& view, const analysis::Report& report,
                     const thread_trace::Inspection& thread_traces, size_t top);
void PrintInspectionText(const thread_trace::Inspection& inspection, size_t top);

void PrintDiffText(const analysis::Report& before, const analysis::Report& after,
                   const analysis::Diff& diff);

}  // namespace rocprofd::cli

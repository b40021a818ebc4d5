// Prints reports as tables, on standard output.
#pragma once

#include "client/analysis/report.h"
#include "client/analysis/section.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::cli {

// Prints nothing for an empty section.
void PrintSection(const analysis::Section& section);

// Each table has at most `top` rows, unless that is 0.
void PrintReportText(analysis::CaptureView& view, const analysis::Report& report,
                     const thread_trace::Inspection& thread_traces, size_t top);
void PrintInspectionText(const thread_trace::Inspection& inspection, size_t top);

}  // namespace rocprofd::cli

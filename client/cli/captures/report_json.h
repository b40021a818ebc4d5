// Prints `report --json`. Its keys never change, and docs/reports.md lists them.
#pragma once

#include "client/analysis/report.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::cli {

void PrintReportJson(analysis::CaptureView& view, const analysis::Report& report,
                     const thread_trace::Inspection& thread_traces);

}  // namespace rocprofd::cli

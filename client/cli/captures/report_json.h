// The JSON of the commands that read captures. Its names last for ever; docs/reports.md lists them.
#pragma once

#include <string>

#include "client/analysis/diff.h"
#include "client/analysis/report.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::cli {

void PrintReportJson(analysis::CaptureView& view, const analysis::Report& report,
                     const thread_trace::Inspection& thread_traces);
void PrintDiffJson(const analysis::CaptureView& before, const analysis::CaptureView& after,
                   const analysis::Diff& diff, size_t regressions);
void PrintExportJson(const analysis::CaptureView& view, const std::string& format,
                     const std::string& output);

}  // namespace rocprofd::cli

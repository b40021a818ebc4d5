#include "client/cli/captures/report_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "client/analysis/counter_tables.h"
#include "client/analysis/report_tables.h"
#include "client/cli/output.h"
#include "client/thread_trace/inspection_tables.h"

namespace rocprofd::cli {

void PrintSection(const analysis::Section& section) {
  if (section.empty()) return;
  fmt::print("\n{}\n", section.title);
  if (!section.rows.empty()) {
    Table table(section.headings);
    for (const auto& row : section.rows) table.AddRow(row);
    table.Print();
  }
  for (const std::string& note : section.notes) fmt::print("{}\n", Printable(note));
}

void PrintReportText(analysis::CaptureView& view, const analysis::Report& report,
                     const thread_trace::Inspection& thread_traces, size_t top) {
  const analysis::TableLimits limits{.rows = top, .columns = TerminalColumns()};
  const analysis::ReportTables tables(view, report, limits);
  fmt::print("{}\n{}", Printable(tables.Summary()), report.findings.empty() ? "" : "\n");
  for (const analysis::Finding& finding : report.findings) {
    fmt::print("{}\n", Printable(finding.text));
  }
  for (const analysis::Section& section : analysis::DescribeCounters(report, limits)) {
    PrintSection(section);
  }
  for (const analysis::Section& section :
       {tables.Nodes(), tables.Gpus(), tables.Ranks(), tables.StepTimes(), tables.TypicalStep(),
        tables.TypicalKernels(), tables.Outliers(),
        top == 0 ? tables.EachStep() : analysis::Section(), tables.Streams(), tables.Shapes(),
        tables.Families(), tables.Kernels(), tables.CollectiveTimes(), tables.Idle()}) {
    PrintSection(section);
  }
  for (const analysis::Section& section : tables.CommonSections()) PrintSection(section);
  PrintInspectionText(thread_traces, top);
  PrintSection(analysis::DescribeCompleteness(view, report));
}

void PrintInspectionText(const thread_trace::Inspection& inspection, size_t top) {
  for (const analysis::Section& section : thread_trace::Describe(inspection, top))
    PrintSection(section);
}

}  // namespace rocprofd::cli

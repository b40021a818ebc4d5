#include "client/cli/report_text.h"

#include <fmt/core.h>

#include "base/text.h"
#include "client/analysis/report_tables.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

void Print(const analysis::Section& section) {
  if (section.empty()) return;
  fmt::print("\n{}\n", section.title);
  if (!section.rows.empty()) {
    Table table(section.headings);
    for (const auto& row : section.rows) table.AddRow(row);
    table.Print();
  }
  for (const std::string& note : section.notes) fmt::print("{}\n", Printable(note));
}

}  // namespace

void PrintReportText(analysis::CaptureView& view, const analysis::Report& report, size_t top) {
  const analysis::ReportTables tables(view, report, {.rows = top});
  fmt::print("{}\n", Printable(tables.Summary()));
  for (const analysis::Section& section :
       {tables.Gpus(), tables.Ranks(), tables.Kernels(), tables.Gaps(), tables.Ranges(),
        tables.Marks(), tables.Copies(), tables.Allocations(), tables.HipCalls(), tables.HsaCalls(),
        tables.UnfinishedWork(), analysis::DescribeCompleteness(view, report)}) {
    Print(section);
  }
}

}  // namespace rocprofd::cli

#include <fmt/core.h>

#include "base/units.h"
#include "client/analysis/rank_comparison.h"
#include "client/export/exporters.h"
#include "client/export/html_hardware.h"
#include "client/export/html_page.h"
#include "client/export/output_file.h"
#include "client/thread_trace/inspection_tables.h"

namespace rocprofd::exporters {
namespace {

using analysis::FormatPercent;
using analysis::Rank;
using analysis::Report;
using analysis::Share;

constexpr size_t kTimelineBins = 360;
constexpr size_t kTimelineSteps = 4;
constexpr size_t kMaxStreams = 64;
constexpr size_t kKernelBars = 8;
constexpr analysis::TableLimits kLimits{.rows = 25, .name_width = 160};

bool IsStraggler(const Rank& rank) { return rank.straggling != analysis::Straggling::kNo; }

void AddAlerts(const CaptureView& view, const std::vector<Rank>& ranks, HtmlPage& page) {
  for (const std::string& problem : view.reader().session().completeness().problems()) {
    page.AddAlert("Incomplete: " + problem);
  }
  for (const std::string& death : view.reader().session().completeness().deaths()) {
    page.AddAlert(death);
  }
  for (const Rank& rank : ranks) {
    if (IsStraggler(rank)) page.AddAlert(analysis::DescribeStraggler(rank));
  }
}

void AddUtilisation(const CaptureView& view, const Report& report, HtmlPage& page) {
  std::vector<HtmlPage::Strip> strips;
  strips.reserve(report.gpus.size());
  for (const auto& [gpu, time] : report.gpus) {
    strips.push_back({fmt::format("GPU {} ({})", gpu->index(), gpu->name()), time.Utilisation(),
                      (time.busy_is_lower_bound() ? "≥ " : "") +
                          FormatPercent(Share(time.busy_ns(), time.span().length_ns())) + " busy"});
  }
  const analysis::TimeSpan span = view.span();
  if (strips.empty() || span.length_ns() == 0) return;
  std::vector<std::string> ticks;
  for (size_t i = 0; i <= kTimelineSteps; ++i) {
    ticks.push_back(FormatDuration(span.first_ns - view.origin_ns() +
                                   span.length_ns() * Share(i, kTimelineSteps)));
  }
  page.AddHeading("Utilisation");
  page.AddStrips(strips, ticks);
}

void AddRanks(const std::vector<Rank>& ranks, HtmlPage& page) {
  if (ranks.size() < 2) return;
  std::vector<HtmlPage::Bar> bars;
  for (const Rank& rank : ranks) {
    const std::vector<double> parts = {static_cast<double>(rank.compute_ns),
                                       static_cast<double>(rank.collective_ns),
                                       static_cast<double>(rank.idle_ns)};
    bars.push_back({rank.process->Title(), parts, fmt::format("{:+.1f}%", 100 * rank.slowdown),
                    IsStraggler(rank)});
  }
  page.AddHeading("Ranks side by side");
  page.AddBars(bars, {"compute", "collectives", "idle"});
}

void AddKernels(const Report& report, const analysis::Section& table, HtmlPage& page) {
  if (report.kernels.empty()) return;
  std::vector<HtmlPage::Bar> bars;
  for (const analysis::Total& kernel : report.kernels) {
    if (bars.size() == kKernelBars) break;
    const double total_ns = kernel.durations.total();
    bars.push_back({analysis::ShortName(kernel.name, kLimits.name_width),
                    {total_ns},
                    FormatDuration(total_ns)});
  }
  page.AddHeading(table.title);
  page.AddBars(bars, {});
  page.AddTable(table);
}

}  // namespace

absl::Status WriteHtml(CaptureView& view, const output::StagedFile& staged) {
  OutputFile file(staged);
  RETURN_IF_ERROR(file.Commit());
  ASSIGN_OR_RETURN(const Report report,
                   analysis::MakeReport(view, {.ranks = true, .timeline_bins = kTimelineBins}));
  const std::vector<Rank> ranks = report.ranks.value_or(std::vector<Rank>());
  const analysis::ReportTables tables(view, report, kLimits);

  HtmlPage page("rocprofd report", tables.Summary());
  AddAlerts(view, ranks, page);
  AddUtilisation(view, report, page);
  AddRanks(ranks, page);
  AddKernels(report, tables.Kernels(), page);
  RETURN_IF_ERROR(AddHotInstructions(view, page));
  ASSIGN_OR_RETURN(const auto thread_traces, thread_trace::InspectCapture(view));
  AddOccupancy(thread_traces, page);
  for (const analysis::Section& section :
       {tables.Nodes(), tables.Gpus(), ranks.size() < 2 ? analysis::Section() : tables.Ranks(),
        tables.Gaps(), tables.Ranges(), tables.Marks(), tables.Copies(), tables.Allocations(),
        tables.HipCalls(), tables.HsaCalls(), tables.UnfinishedWork()}) {
    page.AddSection(section);
  }
  for (const analysis::Section& section : thread_trace::Describe(thread_traces, kMaxStreams)) {
    page.AddSection(section);
  }
  page.AddSection(analysis::DescribeCompleteness(view, report));
  file.Append(std::move(page).Finish());
  return file.Close();
}

}  // namespace rocprofd::exporters

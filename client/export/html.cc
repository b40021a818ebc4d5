#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/units.h"
#include "client/analysis/report_tables.h"
#include "client/export/exporters.h"
#include "client/export/html_counters.h"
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
constexpr size_t kMaxStrips = 16;
constexpr size_t kKernelBars = 8;
// What the column of a chart's labels has room for.
constexpr size_t kBarLabelWidth = 52;
constexpr analysis::TableLimits kLimits{.rows = 25, .name_width = 160};

bool IsStraggler(const Rank& rank) { return rank.straggling != analysis::Straggling::kNo; }

void AddFindings(const CaptureView& view, const Report& report, HtmlPage& page) {
  for (const std::string& problem : view.reader().session().completeness().problems()) {
    page.AddAlert("Incomplete: " + problem);
  }
  for (const std::string& death : view.reader().session().completeness().deaths()) {
    page.AddAlert(death);
  }
  for (const analysis::Finding& finding : report.findings) page.AddFinding(finding.text);
}

// The session begins before the first event, from which times count.
std::vector<std::string> Ticks(const CaptureView& view, analysis::TimeSpan span) {
  std::vector<std::string> ticks;
  for (size_t i = 0; i <= kTimelineSteps; ++i) {
    const double ns = static_cast<int64_t>(span.first_ns - view.origin_ns()) +
                      span.length_ns() * Share(i, kTimelineSteps);
    ticks.push_back((ns < 0 ? "-" : "") + FormatDuration(std::abs(ns)));
  }
  return ticks;
}

void AddTimeline(const CaptureView& view, const Report& report, HtmlPage& page) {
  if (report.kernels.empty() && !report.counts.gpus.empty()) return;
  std::vector<HtmlPage::Strip> strips;
  strips.reserve(report.gpus.size() + kMaxStrips);
  for (const analysis::GpuUse& use : report.gpus) {
    const analysis::BusyTime& time = use.time;
    strips.push_back({fmt::format("GPU {} ({})", use.gpu->index(), use.gpu->name()),
                      time.Utilisation(),
                      (time.busy_is_lower_bound() ? "≥ " : "") +
                          FormatPercent(Share(time.busy_ns(), time.span().length_ns())) + " busy"});
  }
  for (const analysis::MemoryHistory& history : report.memory | std::views::take(kMaxStrips)) {
    if (history.gpu == nullptr) continue;
    const uint64_t peak = history.level.peak_bytes;
    HtmlPage::Strip& strip = strips.emplace_back(
        fmt::format("Memory of {} on GPU {}", history.level.process->Title(), history.gpu->index()),
        std::vector<double>(), "peak " + FormatSize(peak));
    for (const uint64_t bytes : history.bytes) strip.values.push_back(Share(bytes, peak));
  }
  if (strips.empty() || report.session.time.length_ns() == 0) return;
  page.AddHeading("Utilisation");
  page.AddStrips(strips, Ticks(view, report.session.time));
}

// Each bin has the longest of its steps. Twice the median is the full height, so that one long
// pause does not flatten the rest.
HtmlPage::Strip StripOf(const analysis::Steps& steps) {
  const size_t count = steps.listed.size(), bins = std::min(count, kTimelineBins);
  const uint64_t median_ns = steps.typical.length_ns();
  HtmlPage::Strip strip{fmt::format("{} steps of {}", count, steps.process->Title()),
                        std::vector<double>(bins), "median " + FormatDuration(median_ns)};
  for (size_t i = 0; i < count; ++i) {
    double& value = strip.values[i * bins / count];
    value = std::clamp(Share(steps.listed[i].length_ns(), 2.0 * median_ns), value, 1.0);
  }
  return strip;
}

void AddSteps(const Report& report, const analysis::ReportTables& tables, HtmlPage& page) {
  if (report.steps.empty()) return;
  std::vector<HtmlPage::Strip> strips;
  for (const auto& steps : report.steps | std::views::take(kMaxStrips)) {
    strips.push_back(StripOf(steps));
  }
  page.AddHeading("Time of each step");
  page.AddStrips(strips, {"first", "the full height is twice the median", "last"});

  const analysis::Steps& steps = report.steps.front();
  std::vector<HtmlPage::Bar> bars;
  for (const analysis::FamilyTotal& total : SumByFamily(steps.typical_kernels)) {
    bars.push_back({fmt::format("{} kernels", NameOf(total.family)),
                    {static_cast<double>(total.ns)},
                    FormatDuration(total.ns)});
  }
  for (const auto& [cause, ns] : analysis::MainCauses(steps.typical_idle)) {
    bars.push_back({"idle: " + cause, {0, 0, static_cast<double>(ns)}, FormatDuration(ns)});
  }
  page.AddHeading(tables.TypicalStep().title);
  page.AddBars(bars, {});
}

void AddIdle(const Report& report, const analysis::Section& table, HtmlPage& page) {
  if (table.empty()) return;
  std::vector<HtmlPage::Bar> bars;
  for (const auto& [cause, ns] : analysis::MainCauses(report.idle)) {
    bars.push_back({cause, {0, 0, static_cast<double>(ns)}, FormatDuration(ns)});
  }
  page.AddHeading(table.title);
  page.AddBars(bars, {});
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
    bars.push_back(
        {report.labels.Of(kernel.name, kBarLabelWidth), {total_ns}, FormatDuration(total_ns)});
  }
  page.AddHeading(table.title);
  page.AddBars(bars, {});
  page.AddTable(table);
}

}  // namespace

absl::Status WriteHtml(CaptureView& view, const output::StagedFile& staged) {
  OutputFile file(staged);
  RETURN_IF_ERROR(file.Commit());
  const analysis::ReportOptions options{.ranks = true,
                                        .steps = true,
                                        .shapes = true,
                                        .streams = true,
                                        .timeline_bins = kTimelineBins};
  ASSIGN_OR_RETURN(const Report report, analysis::MakeReport(view, options));
  const analysis::ReportTables tables(view, report, kLimits);
  const analysis::ReportTables wide_tables(view, report,
                                           {.rows = kLimits.rows, .name_width = kBarLabelWidth});

  HtmlPage page("rocprofd report", tables.Summary());
  AddFindings(view, report, page);
  AddCounters(report, Ticks(view, report.counts.time), page);
  AddTimeline(view, report, page);
  AddRanks(report.ranks, page);
  AddSteps(report, tables, page);
  AddIdle(report, tables.Idle(), page);
  AddKernels(report, tables.Kernels(), page);
  RETURN_IF_ERROR(AddHotInstructions(view, page));
  ASSIGN_OR_RETURN(const auto thread_traces, thread_trace::InspectCapture(view));
  AddOccupancy(thread_traces, page);
  for (const analysis::Section& section :
       {tables.Families(), tables.CollectiveTimes(), wide_tables.Shapes(), tables.Nodes(),
        tables.Gpus(), report.ranks.size() < 2 ? analysis::Section() : tables.Ranks(),
        report.steps.empty() ? analysis::Section() : tables.StepTimes(), tables.Outliers(),
        wide_tables.Streams()}) {
    page.AddSection(section);
  }
  for (const analysis::Section& section : tables.CommonSections()) page.AddSection(section);
  for (const analysis::Section& section : thread_trace::Describe(thread_traces, kMaxStreams)) {
    page.AddSection(section);
  }
  page.AddSection(analysis::DescribeCompleteness(view, report));
  file.Append(std::move(page).Finish());
  return file.Close();
}

}  // namespace rocprofd::exporters

// The tables of ReportTables that break the time down: by cause, family, step, shape and stream.

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/report_tables.h"

namespace rocprofd::analysis {
namespace {

using std::to_string;

// A smaller share explains nothing.
constexpr double kLeastCauseShare = 0.02;
constexpr size_t kDetailWidth = 40;
constexpr size_t kTypicalKernelsShown = 10;
constexpr size_t kSparkCells = 24;

std::string Sparkline(const MemoryHistory& history) {
  constexpr size_t kBinsPerCell = MemoryHistory::kBins / kSparkCells;
  std::string line;
  for (auto bin = history.bytes.begin(); bin != history.bytes.end(); bin += kBinsPerCell) {
    const double share =
        Share(*std::max_element(bin, bin + kBinsPerCell), history.level.peak_bytes);
    line += kSparkBars[static_cast<size_t>(std::min(share, 1.0) * (std::size(kSparkBars) - 1))];
  }
  return line;
}

}  // namespace

std::string DescribeCause(const IdleShare& share) {
  const std::string detail = ShortName(share.detail, kDetailWidth);
  switch (share.cause) {
    case IdleCause::kHost:
      return detail.empty() ? "host code" : "host code in \"" + detail + '"';
    case IdleCause::kBetweenLaunches:
      return "host code between launches, in short gaps";
    case IdleCause::kLaunchCalls:
      return "launch calls";
    case IdleCause::kCodeLoading:
      return share.is_upper_bound ? "code loading, with the host code before it" : "code loading";
    case IdleCause::kAllocation:
      return "allocating and freeing";
    case IdleCause::kSynchronization:
      return "returning from a wait";
    case IdleCause::kOtherCalls:
      return detail.empty() ? "other calls" : detail;
    case IdleCause::kLaunchLatency:
      return "launch latency";
    case IdleCause::kQueued:
      return "launched but held back, as by a barrier";
    case IdleCause::kCopies:
      return "copies";
    case IdleCause::kBeforeFirstKernel:
      return "before the first kernel";
    case IdleCause::kAfterLastKernel:
      return "after the last kernel";
    case IdleCause::kScratch:
      return "the runtime allocating scratch memory";
    case IdleCause::kEviction:
      return "queues evicted by the driver";
    case IdleCause::kPaging:
      return "page faults and migrations";
    case IdleCause::kReset:
      return "a reset of the GPU";
  }
  return "";
}

std::vector<std::pair<std::string, uint64_t>> MainCauses(const std::vector<IdleShare>& idle) {
  uint64_t all_ns = 0, rest_ns = 0;
  for (const IdleShare& share : idle) all_ns += share.ns;
  std::vector<std::pair<std::string, uint64_t>> causes;
  for (const IdleShare& share : idle) {
    if (Share(share.ns, all_ns) >= kLeastCauseShare) {
      causes.emplace_back(DescribeCause(share), share.ns);
    } else {
      rest_ns += share.ns;
    }
  }
  if (rest_ns != 0) causes.emplace_back("all smaller causes", rest_ns);
  return causes;
}

Section ReportTables::Idle() const {
  uint64_t all_ns = 0;
  for (const IdleShare& share : report_.idle) all_ns += share.ns;
  Section section{fmt::format("Idle time by cause: {} in all", FormatDuration(all_ns)),
                  {">TIME", ">SHARE", "CAUSE"}};
  for (const auto& [cause, ns] : MainCauses(report_.idle)) {
    section.rows.push_back({FormatDuration(ns), FormatPercent(Share(ns, all_ns)), cause});
  }
  return section;
}

Section ReportTables::Families() const {
  Section section{"Families of kernels", {">CALLS", ">TOTAL", ">SHARE", ">KERNELS", "FAMILY"}};
  if (report_.families.size() < 2) return section;
  const uint64_t all_ns = Sum(report_.kernels).total();
  for (const FamilyTotal& total : report_.families) {
    section.rows.push_back({to_string(total.calls), FormatDuration(total.ns),
                            FormatPercent(Share(total.ns, all_ns)), to_string(total.kernels),
                            std::string(NameOf(total.family))});
  }
  return section;
}

Section ReportTables::Memory() const {
  Section section{"Memory",
                  {">PID", ">GPU", ">PEAK", ">OF GPU", ">AT", ">AT END", ">FAILED", "OVER TIME"}};
  for (const MemoryHistory& history : Shown(report_.memory, section)) {
    const MemoryLevel& level = history.level;
    section.rows.push_back(
        {level.process->label, history.gpu ? to_string(history.gpu->index()) : "host",
         FormatSize(level.peak_bytes),
         history.PeakShare() == 0 ? "-" : FormatPercent(history.PeakShare()),
         level.peak_bytes == 0 ? "-" : Offset(level.peak_ns), FormatSize(level.live_bytes),
         to_string(level.failures), Sparkline(history)});
  }
  if (!section.rows.empty() && !report_.session.saw_start) {
    section.notes.emplace_back("What was allocated earlier is not counted.");
  }
  return section;
}

Section ReportTables::StepTimes() const {
  Section section{"Steps",
                  {">RANK", ">PID", ">STEPS", ">MEDIAN", ">MEAN", ">STDDEV", ">MIN", ">P90", ">P99",
                   ">MAX", ">OUTLIERS"}};
  if (!report_.options.steps) return section;
  for (const Steps& steps : Shown(report_.steps, section)) {
    const v1::Process& info = steps.process->info();
    const Distribution& times = steps.durations;
    section.rows.push_back({info.has_rank() ? to_string(info.rank()) : "-", steps.process->label,
                            to_string(times.count()), FormatDuration(steps.typical.length_ns()),
                            FormatDuration(times.moments().mean()),
                            FormatDuration(times.moments().standard_deviation()),
                            FormatDuration(times.moments().min()),
                            FormatDuration(times.Percentile(90)),
                            FormatDuration(times.Percentile(99)),
                            FormatDuration(times.moments().max()), to_string(steps.outlier_count)});
    const std::string note = DescribeSource(steps);
    if (std::ranges::count(section.notes, note) == 0) section.notes.push_back(note);
  }
  if (report_.steps.empty()) {
    section.notes = {report_.options.step_at.empty()
                         ? "No markers, graph launches or kernels recur as steps do. Name what "
                           "begins a step with --step-at REGEX."
                         : "No marker or kernel that matches --step-at begins a whole step."};
  }
  return section;
}

std::string ReportTables::DescribeSource(const Steps& steps) const {
  const std::string kernel = report_.labels.Of(steps.source_name);
  switch (steps.source) {
    case StepSource::kMarkers:
      return fmt::format("Steps are from the markers \"{}\".",
                         ShortName(steps.source_name, kDetailWidth));
    case StepSource::kGraphs:
      return "Each launch of a graph begins a step.";
    case StepSource::kPeriod:
      return fmt::format("Steps are the period of the kernels. They begin at: {}", kernel);
    case StepSource::kKernel:
      return fmt::format("Steps begin at: {}", kernel);
  }
  return "";
}

std::string ReportTables::StepName(const Step& step) {
  return step.marker.empty() ? to_string(step.number) : ShortName(step.marker, kDetailWidth);
}

Section ReportTables::TypicalStep() const {
  if (report_.steps.empty()) return {};
  const Steps& steps = report_.steps.front();
  const Step& step = steps.typical;
  Section section{fmt::format("A typical step of {}: {} at {}, with {}", steps.process->Title(),
                              FormatDuration(step.length_ns()), Offset(step.span.first_ns),
                              Counted(step.kernels, "kernel")),
                  {">TIME", ">SHARE", ">CALLS", "PART"}};
  auto add = [&](uint64_t ns, const std::string& calls, const std::string& part) {
    section.rows.push_back(
        {FormatDuration(ns), FormatPercent(Share(ns, step.length_ns())), calls, part});
  };
  for (const FamilyTotal& total : SumByFamily(steps.typical_kernels)) {
    add(total.ns, to_string(total.calls), std::string(NameOf(total.family)) + " kernels");
  }
  for (const auto& [cause, ns] : MainCauses(steps.typical_idle)) add(ns, "-", "idle: " + cause);
  if (const uint64_t kernel_ns = Sum(steps.typical_kernels).total();
      kernel_ns > step.busy_ns + step.length_ns() / 100) {
    section.notes.push_back(fmt::format("Kernels overlap for {}, so the parts add up to more.",
                                        FormatDuration(kernel_ns - step.busy_ns)));
  }
  if (step.has_unknown_time) section.notes.emplace_back("Not all of its work was seen.");
  return section;
}

Section ReportTables::TypicalKernels() const {
  Section section{"Its kernels", {">TIME", ">SHARE", ">CALLS", "NAME"}};
  if (report_.steps.empty()) return section;
  const Steps& steps = report_.steps.front();
  for (const Total& kernel : Shown(steps.typical_kernels, section, kTypicalKernelsShown)) {
    section.rows.push_back(
        {FormatDuration(kernel.durations.total()),
         FormatPercent(Share(kernel.durations.total(), steps.typical.length_ns())),
         to_string(kernel.durations.count()), kernel.name});
  }
  Fit(report_.labels, section);
  return section;
}

Section ReportTables::StepList(std::string title, std::vector<Step> Steps::*list,
                               bool slowest_first) const {
  Section section{std::move(title),
                  {">PID", ">AT", ">TIME", ">VS MEDIAN", ">KERNELS", ">BUSY", "STEP"}};
  std::vector<std::pair<const Steps*, const Step*>> all;
  for (const Steps& steps : report_.steps) {
    for (const Step& step : steps.*list) all.emplace_back(&steps, &step);
  }
  if (slowest_first) {
    std::ranges::stable_sort(all, std::greater(),
                             [](const auto& entry) { return entry.second->length_ns(); });
  }
  for (const auto& [steps, step] : Shown(all, section, Steps::kMaxOutliers)) {
    section.rows.push_back(
        {steps->process->label, Offset(step->span.first_ns), FormatDuration(step->length_ns()),
         fmt::format("{:.2f}x", Share(step->length_ns(), steps->typical.length_ns())),
         to_string(step->kernels), FormatDuration(step->busy_ns), StepName(*step)});
  }
  return section;
}

Section ReportTables::Shapes() const {
  Section section{"Launch shapes",
                  {">CALLS", ">TOTAL", ">MEAN", ">GRID", ">WORKGROUP", ">VGPR", ">AGPR", ">SGPR",
                   ">LDS", ">SCRATCH", ">OCCUPANCY", "LIMIT", ">FILL", "NAME"}};
  for (const auto& [kernel, shape, occupancy, durations] : Shown(report_.shapes, section)) {
    std::vector<std::string> row = {to_string(durations.count()), FormatDuration(durations.total()),
                                    FormatDuration(durations.moments().mean())};
    if (shape) {
      row.insert(row.end(),
                 {FormatExtents(shape->grid), FormatExtents(shape->workgroup),
                  to_string(shape->vgprs), to_string(shape->accum_vgprs), to_string(shape->sgprs),
                  SizeOrDash(shape->lds_bytes), SizeOrDash(shape->scratch_bytes)});
    } else {
      row.emplace_back("others");
    }
    if (occupancy) {
      row.insert(row.end(), {FormatPercent(occupancy->share),
                             std::string(occupancy->share == 1 ? "-" : occupancy->limit),
                             FormatPercent(occupancy->grid_fill)});
    }
    row.resize(section.headings.size() - 1, "-");
    row.push_back(view_.names()[kernel]);
    section.rows.push_back(std::move(row));
  }
  Fit(report_.labels, section);
  if (!section.rows.empty()) {
    section.notes.emplace_back(
        "Occupancy is the share of wave slots that a shape can use. Fill is how many of those its "
        "grid has.");
  }
  return section;
}

Section ReportTables::Streams() const {
  Section section{"Streams",
                  {">PID", ">GPU", "STREAM", "QUEUES", ">KERNELS", ">KERNEL TIME", ">COPIES",
                   ">COPY TIME", ">BYTES", ">BUSY%", "TOP KERNEL"}};
  for (const StreamTotal& stream : Shown(report_.streams, section)) {
    section.rows.push_back(
        {stream.process->label, stream.gpu ? to_string(stream.gpu->index()) : "-",
         ShortName(stream.title, kDetailWidth),
         stream.queue_ids.empty() ? "-" : fmt::to_string(fmt::join(stream.queue_ids, ",")),
         to_string(stream.kernels), FormatDuration(stream.kernel_ns), to_string(stream.copies),
         FormatDuration(stream.copy_ns), SizeOrDash(stream.bytes),
         FormatPercent(Share(stream.kernel_ns + stream.copy_ns, report_.session.time.length_ns())),
         stream.kernels == 0 ? "-" : view_.names()[stream.top_kernel]});
  }
  Fit(report_.labels, section);
  return section;
}

}  // namespace rocprofd::analysis

#include "client/analysis/report_tables.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/rank_comparison.h"

namespace rocprofd::analysis {
namespace {

using std::to_string;

constexpr size_t kGapsShown = 5;
// Some rows have several names.
constexpr size_t kNarrowNameWidth = 32;
// On a terminal that is narrower, a table of durations gives up some figures for its names.
constexpr size_t kColumnsForAllFigures = 140;
constexpr size_t kColumnsForSpread = 110;
constexpr char kUnknown[] = "unknown";

std::string DescribeLatency(std::string_view what, const Distribution& latency) {
  return fmt::format("{}: median {}, p99 {}, over {}.", what,
                     FormatDuration(latency.Percentile(50)), FormatDuration(latency.Percentile(99)),
                     Counted(latency.count(), "kernel"));
}

std::string DescribeHost(const Gap& gap, const NameTable& names) {
  std::vector<std::string> parts;
  if (gap.submit_ns <= gap.span.first_ns) parts.emplace_back("next kernel already queued");
  if (gap.causes.front().cause == IdleCause::kCodeLoading) {
    parts.emplace_back("code loading");
  } else if (gap.causes.front().cause >= IdleCause::kScratch) {
    parts.push_back(DescribeCause(gap.causes.front()));
  }
  for (const HostActivity& activity : gap.host) {
    const std::string name = ShortName(names[activity.name], kNarrowNameWidth);
    parts.push_back(fmt::format("{} {:.0f}%",
                                activity.kind == ROCPROFD_KIND_MARKER ? '"' + name + '"' : name,
                                100 * Share(activity.overlap_ns, gap.span.length_ns())));
  }
  return parts.empty() ? DescribeCause(gap.causes.front()) : fmt::to_string(fmt::join(parts, ", "));
}

void AddCaveats(const Report& report, Section& section) {
  std::vector<uint32_t> blind;
  uint64_t unknown_ns = 0, in_flight_ns = 0;
  for (const GpuUse& use : report.gpus) {
    const BusyTime& time = use.time;
    in_flight_ns += time.in_flight_ns();
    if (time.is_blind()) {
      blind.push_back(use.gpu->index());
    } else {
      unknown_ns += time.unknown_ns();
    }
  }
  if (in_flight_ns != 0) {
    section.notes.push_back(fmt::format("The busy time includes {} of kernels still in flight.",
                                        FormatDuration(in_flight_ns)));
  }
  if (report.session.omits_kernels) {
    section.notes.emplace_back("A filter leaves kernels out, so no time counts as idle.");
  } else if (!blind.empty()) {
    section.notes.push_back(
        fmt::format("Work may have run unseen on GPU {}, so no time there counts as idle.",
                    fmt::join(blind, ", ")));
  }
  if (unknown_ns != 0) {
    section.notes.push_back(
        fmt::format("Kernels that have no record or no times may have run during {}, which counts "
                    "as neither busy nor idle.",
                    FormatDuration(unknown_ns)));
  }
}

void DropColumn(std::string_view heading, Section& section) {
  const auto column = std::ranges::find(section.headings, heading) - section.headings.begin();
  section.headings.erase(section.headings.begin() + column);
  for (std::vector<std::string>& row : section.rows) row.erase(row.begin() + column);
}

}  // namespace

void ReportTables::Fit(Section& section) const {
  std::vector<std::string_view> names;
  names.reserve(section.rows.size());
  for (const auto& row : section.rows) names.emplace_back(row.back());
  Fit(Labels(names), section);
}

std::string ReportTables::Offset(uint64_t ns) const {
  const auto since_origin_ns = static_cast<int64_t>(ns - view_.origin_ns());
  return fmt::format("{:.6f}s", static_cast<double>(since_origin_ns) / kSecond);
}

std::string ReportTables::Summary() const {
  const int nodes = view_.reader().session().nodes_size();
  const std::string hostname =
      nodes != 0 ? Counted(nodes, "node") : view_.reader().node().hostname();
  return fmt::format("{} of {}{}", FormatDuration(report_.session.time.length_ns()),
                     Counted(view_.processes().size(), "process", "processes"),
                     hostname.empty() ? "" : " on " + hostname);
}

std::vector<Section> ReportTables::CommonSections() const {
  return {Gaps(),
          Ranges(),
          Marks(),
          Copies(),
          Memory(),
          Allocations(),
          ScratchMemory(),
          DriverEvents(),
          Calls("HIP calls", report_.hip_calls),
          Calls("HSA calls", report_.hsa_calls),
          Calls("RCCL calls", report_.rccl_calls),
          UnfinishedWork()};
}

Section ReportTables::Nodes() const {
  Section section{"Nodes", {"NODE", "HOST", ">CLOCK OFFSET", ">ERROR BOUND"}};
  for (const v1::NodeAccount& node : view_.reader().session().nodes()) {
    const bool is_whole = node.error().empty();
    section.rows.push_back(
        {node.hostname(), node.host(),
         is_whole ? fmt::format("{:+.6f}s", node.clock_offset_ns() / 1e9) : "missing",
         is_whole ? FormatDuration(node.clock_error_ns()) : "-"});
  }
  return section;
}

Section ReportTables::Gpus() const {
  Section section{"GPUs", {">GPU", "NAME", "PCI", ">KERNELS", ">BUSY", ">IDLE", ">BUSY%"}};
  // Without kernels, the table would call a GPU idle whose counters show work.
  if (report_.kernels.empty() && !report_.counts.gpus.empty()) return section;
  for (const GpuUse& use : report_.gpus) {
    const v1::Gpu* const gpu = use.gpu;
    const BusyTime& time = use.time;
    const std::string where = gpu->hostname().empty()
                                  ? ""
                                  : fmt::format(" ({}:{})", gpu->hostname(), gpu->index_on_host());
    const std::string bound = time.busy_is_lower_bound() ? ">= " : "";
    section.rows.push_back({to_string(gpu->index()), gpu->name() + where, gpu->pci_address(),
                            to_string(time.kernels()), bound + FormatDuration(time.busy_ns()),
                            time.is_blind() ? kUnknown : FormatDuration(time.idle_ns()),
                            bound + FormatPercent(Share(time.busy_ns(), time.span().length_ns()))});
  }
  if (report_.launch_latency.count() != 0) {
    section.notes = {DescribeLatency("Launch latency on an idle GPU", report_.launch_latency)};
  }
  if (report_.queue_wait.count() != 0) {
    section.notes.push_back(DescribeLatency("From submission to start", report_.queue_wait));
  }
  AddCaveats(report_, section);
  return section;
}

Section ReportTables::Ranks() const {
  Section section{
      "Ranks",
      {">RANK", ">PID", "GPUS", ">KERNELS", ">COMPUTE", ">VS OTHERS", ">COLLECTIVE", ">IDLE"}};
  if (!report_.options.ranks) return section;
  for (const Rank& rank : report_.ranks) {
    const v1::Process& info = rank.process->info();
    std::vector<uint32_t> gpus(rank.gpus.size());
    std::ranges::transform(rank.gpus, gpus.begin(),
                           [](const GpuUse& use) { return use.gpu->index(); });
    section.rows.push_back({info.has_rank() ? to_string(info.rank()) : "-", rank.process->label,
                            fmt::to_string(fmt::join(gpus, ",")), to_string(rank.kernels),
                            FormatDuration(rank.compute_ns),
                            fmt::format("{:+.1f}%", 100 * rank.slowdown),
                            FormatDuration(rank.collective_ns),
                            rank.is_blind ? kUnknown : FormatDuration(rank.idle_ns)});
    if (rank.straggling == Straggling::kNo) continue;
    section.notes.push_back(
        fmt::format("Straggler: {}. {}", rank.process->Title(), WhyItStraggles(rank)));
  }
  if (section.notes.empty()) {
    section.notes = {section.rows.size() < 2 ? "Fewer than two processes ran kernels."
                                             : "No straggler."};
  }
  return section;
}

Section ReportTables::Durations(std::string title, const std::vector<Total>& totals) const {
  Section section{
      std::move(title),
      {">CALLS", ">TOTAL", ">SHARE", ">MEAN", ">MIN", ">P50", ">P90", ">P99", ">MAX", "NAME"}};
  const uint64_t all_ns = Sum(totals).total();
  for (const Total& total : Shown(totals, section)) {
    const Distribution& times = total.durations;
    section.rows.push_back(
        {to_string(times.count()), FormatDuration(times.total()),
         FormatPercent(Share(times.total(), all_ns)), FormatDuration(times.moments().mean()),
         FormatDuration(times.moments().min()), FormatDuration(times.Percentile(50)),
         FormatDuration(times.Percentile(90)), FormatDuration(times.Percentile(99)),
         FormatDuration(times.moments().max()), total.name});
  }
  if (limits_.columns != 0 && limits_.columns < kColumnsForAllFigures) {
    for (const char* heading : {">MIN", ">P50", ">P90"}) DropColumn(heading, section);
    if (limits_.columns < kColumnsForSpread) DropColumn(">P99", section);
  }
  return section;
}

Section ReportTables::Calls(std::string title, const std::vector<Total>& totals) const {
  Section section = Durations(std::move(title), totals);
  Fit(section);
  return section;
}

Section ReportTables::Kernels() const {
  const Moments all = Sum(report_.kernels);
  Section section = Durations(
      fmt::format("Kernels: {} of {}, {} in all", Counted(all.count(), "dispatch", "dispatches"),
                  Counted(report_.kernels.size(), "kernel"), FormatDuration(all.total())),
      report_.kernels);
  Fit(report_.labels, section);
  return section;
}

Section ReportTables::Gaps() const {
  Section section{"Longest gaps", {">GPU", ">AT", ">LENGTH", ">PID", "NEXT KERNEL", "MEANWHILE"}};
  const size_t count = std::min(report_.gaps.size(), limits_.rows == 0 ? SIZE_MAX : kGapsShown);
  for (const Gap& gap : std::span(report_.gaps).first(count)) {
    section.rows.push_back({to_string(gap.gpu->index()), Offset(gap.span.first_ns),
                            FormatDuration(gap.span.length_ns()), gap.process->label,
                            view_.names()[gap.next_kernel], DescribeHost(gap, view_.names())});
  }
  FitNames(report_.labels, {.columns = limits_.columns, .name_width = limits_.name_width * 2 / 3},
           section, section.headings.size() - 2);
  return section;
}

Section ReportTables::Ranges() const {
  Section section{"Marker ranges",
                  {">CALLS", ">TOTAL", ">MEAN", ">MAX", ">KERNELS", ">KERNEL TIME", "NAME"}};
  for (const Total& range : Shown(report_.ranges, section)) {
    const Moments& times = range.durations.moments();
    section.rows.push_back({to_string(times.count()), FormatDuration(times.total()),
                            FormatDuration(times.mean()), FormatDuration(times.max()),
                            to_string(range.kernel_calls), FormatDuration(range.kernel_ns),
                            range.name});
  }
  Fit(section);
  return section;
}

Section ReportTables::Marks() const {
  Section section{"Marks", {">CALLS", "NAME"}};
  for (const Total& mark : Shown(report_.marks, section)) {
    section.rows.push_back({to_string(mark.durations.count()), mark.name});
  }
  Fit(section);
  return section;
}

Section ReportTables::Copies() const {
  constexpr double kMaxBytesPerSecond = 0x1p63;  // More would not convert to an integer.
  Section section{"Copies", {">CALLS", ">TOTAL", ">MEAN", ">BYTES", ">BANDWIDTH", "DIRECTION"}};
  uint64_t by_kernels = 0;
  for (const Total& copy : report_.copies) {
    const Moments& times = copy.durations.moments();
    const double per_second = Share(static_cast<double>(copy.bytes) * kSecond, times.total());
    section.rows.push_back({to_string(times.count()), FormatDuration(times.total()),
                            FormatDuration(times.mean()), FormatSize(copy.bytes),
                            FormatSize(std::min(per_second, kMaxBytesPerSecond)) + "/s",
                            copy.name});
    by_kernels += copy.kernel_calls;
  }
  if (by_kernels != 0) {
    section.notes = {fmt::format(
        "HIP made {} of these with its own kernels, which count as kernels too.", by_kernels)};
  }
  return section;
}

Section ReportTables::Allocations() const {
  Section section{"Allocations", {">CALLS", ">TOTAL", ">MEAN", ">BYTES", "OPERATION"}};
  for (const Total& allocation : report_.allocations) {
    const Moments& times = allocation.durations.moments();
    section.rows.push_back({to_string(times.count()), FormatDuration(times.total()),
                            FormatDuration(times.mean()), SizeOrDash(allocation.bytes),
                            allocation.name});
  }
  return section;
}

Section ReportTables::UnfinishedWork() const {
  Section section{"Without an end time",
                  {"STATUS", ">PID", ">GPU", ">QUEUE", ">AGE", ">SUBMITTED", "KIND", "NAME"}};
  const size_t count =
      std::min(report_.unfinished.size(), limits_.rows == 0 ? SIZE_MAX : limits_.rows);
  for (const Unfinished& event : std::span(report_.unfinished).first(count)) {
    section.rows.push_back(
        {Spaced(StatusName(event.status)), event.process->label,
         event.gpu ? to_string(event.gpu->index()) : "-",
         event.gpu ? to_string(event.queue_id) : "-",
         event.status == ROCPROFD_WORK_IN_FLIGHT ? FormatDuration(event.age_ns) : "-",
         Offset(event.submit_ns), Spaced(KindName(event.kind)), view_.names()[event.name]});
  }
  Fit(report_.labels, section);
  std::vector<std::string> counts;
  counts.reserve(report_.unfinished_totals.size());
  for (const auto& [status, total] : report_.unfinished_totals) {
    counts.push_back(fmt::format("{} {}", total, Spaced(StatusName(status))));
  }
  if (!counts.empty()) {
    section.notes = {
        fmt::format("In all: {}. The totals by name leave these out.", fmt::join(counts, ", "))};
  }
  return section;
}

}  // namespace rocprofd::analysis

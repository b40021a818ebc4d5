#include "client/analysis/report_tables.h"

#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/rank_comparison.h"

namespace rocprofd::analysis {
namespace {

constexpr size_t kGapsShown = 5;
// Some rows have several names.
constexpr size_t kNarrowNameWidth = 32;
constexpr char kUnknown[] = "unknown";

std::string Number(uint64_t number) { return std::to_string(number); }

std::string Spaced(std::string_view identifier) {
  return absl::StrReplaceAll(ToAbsl(identifier), {{"_", " "}});
}

std::string DescribeLatency(std::string_view what, const Distribution& latency) {
  return fmt::format("{}: median {}, p99 {}, over {}.", what,
                     FormatDuration(latency.Percentile(50)), FormatDuration(latency.Percentile(99)),
                     Counted(latency.count(), "kernel"));
}

std::string DescribeHost(const Gap& gap, const NameTable& names) {
  std::vector<std::string> parts;
  if (gap.submit_ns <= gap.span.first_ns) parts.emplace_back("next kernel already queued");
  for (const HostActivity& activity : gap.host) {
    const std::string name = ShortName(names[activity.name], kNarrowNameWidth);
    parts.push_back(fmt::format("{} {:.0f}%",
                                activity.kind == ROCPROFD_KIND_MARKER ? '"' + name + '"' : name,
                                100 * Share(activity.overlap_ns, gap.span.length_ns())));
  }
  return parts.empty() ? "nothing recorded" : fmt::to_string(fmt::join(parts, ", "));
}

void AddDoubts(const std::vector<GpuUse>& gpus, Section& section) {
  std::vector<uint32_t> blind;
  uint64_t unknown_ns = 0;
  for (const auto& [gpu, time] : gpus) {
    if (time.is_blind()) {
      blind.push_back(gpu->index());
    } else {
      unknown_ns += time.unknown_ns();
    }
  }
  if (!blind.empty()) {
    section.notes.push_back(
        fmt::format("Work may have run unseen on GPU {}, so no time there counts as idle.",
                    fmt::join(blind, ", ")));
  }
  if (unknown_ns != 0) {
    section.notes.push_back(fmt::format(
        "Dispatches without times may have run during {}, which counts as neither busy nor idle.",
        FormatDuration(unknown_ns)));
  }
}

}  // namespace

std::string FormatPercent(double share) { return fmt::format("{:.1f}%", 100 * share); }

template <typename Item>
std::span<const Item> ReportTables::Shown(const std::vector<Item>& items, Section& section) const {
  if (limits_.rows == 0 || items.size() <= limits_.rows) return items;
  section.notes.push_back(fmt::format("... and {} more.", items.size() - limits_.rows));
  return std::span(items).first(limits_.rows);
}

std::string ReportTables::Offset(uint64_t ns) const {
  const auto since_origin_ns = static_cast<int64_t>(ns - view_.origin_ns());
  return fmt::format("{:.6f}s", static_cast<double>(since_origin_ns) / kSecond);
}

std::string ReportTables::Summary() const {
  const int nodes = view_.reader().session().nodes_size();
  const std::string hostname =
      nodes != 0 ? Counted(nodes, "node") : view_.reader().node().hostname();
  return fmt::format("{} of {}{}", FormatDuration(view_.span().length_ns()),
                     Counted(view_.processes().size(), "process", "processes"),
                     hostname.empty() ? "" : " on " + hostname);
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
  for (const auto& [gpu, time] : report_.gpus) {
    const std::string where = gpu->hostname().empty()
                                  ? ""
                                  : fmt::format(" ({}:{})", gpu->hostname(), gpu->index_on_host());
    const std::string bound = time.busy_is_lower_bound() ? ">= " : "";
    section.rows.push_back({Number(gpu->index()), gpu->name() + where, gpu->pci_address(),
                            Number(time.kernels()), bound + FormatDuration(time.busy_ns()),
                            time.is_blind() ? kUnknown : FormatDuration(time.idle_ns()),
                            bound + FormatPercent(Share(time.busy_ns(), time.span().length_ns()))});
  }
  if (report_.launch_latency.count() != 0) {
    section.notes = {DescribeLatency("Launch latency on an idle GPU", report_.launch_latency)};
  }
  if (report_.queue_wait.count() != 0) {
    section.notes.push_back(DescribeLatency("From submission to start", report_.queue_wait));
  }
  AddDoubts(report_.gpus, section);
  return section;
}

Section ReportTables::Ranks() const {
  Section section{
      "Ranks",
      {">RANK", ">PID", "GPUS", ">KERNELS", ">COMPUTE", ">VS OTHERS", ">COLLECTIVE", ">IDLE"}};
  if (!report_.ranks) return section;
  for (const Rank& rank : *report_.ranks) {
    const v1::Process& info = rank.process->info();
    std::vector<uint32_t> gpus(rank.gpus.size());
    std::ranges::transform(rank.gpus, gpus.begin(),
                           [](const GpuUse& use) { return use.gpu->index(); });
    section.rows.push_back({info.has_rank() ? Number(info.rank()) : "-", rank.process->label,
                            fmt::to_string(fmt::join(gpus, ",")), Number(rank.kernels),
                            FormatDuration(rank.compute_ns),
                            fmt::format("{:+.1f}%", 100 * rank.slowdown),
                            FormatDuration(rank.collective_ns),
                            rank.is_blind ? kUnknown : FormatDuration(rank.idle_ns)});
    if (rank.straggling != Straggling::kNo) section.notes.push_back(DescribeStraggler(rank));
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
        {Number(times.count()), FormatDuration(times.total()),
         FormatPercent(Share(times.total(), all_ns)), FormatDuration(times.moments().mean()),
         FormatDuration(times.moments().min()), FormatDuration(times.Percentile(50)),
         FormatDuration(times.Percentile(90)), FormatDuration(times.Percentile(99)),
         FormatDuration(times.moments().max()), Name(total.name)});
  }
  return section;
}

Section ReportTables::Kernels() const {
  const Moments all = Sum(report_.kernels);
  return Durations(
      fmt::format("Kernels: {} of {}, {} in all", Counted(all.count(), "dispatch", "dispatches"),
                  Counted(report_.kernels.size(), "kernel"), FormatDuration(all.total())),
      report_.kernels);
}

Section ReportTables::Gaps() const {
  Section section{"Longest gaps", {">GPU", ">AT", ">LENGTH", ">PID", "NEXT KERNEL", "MEANWHILE"}};
  const size_t count = std::min(report_.gaps.size(), limits_.rows == 0 ? SIZE_MAX : kGapsShown);
  for (const Gap& gap : std::span(report_.gaps).first(count)) {
    section.rows.push_back({Number(gap.gpu->index()), Offset(gap.span.first_ns),
                            FormatDuration(gap.span.length_ns()), gap.process->label,
                            ShortName(view_.names()[gap.next_kernel], kNarrowNameWidth),
                            DescribeHost(gap, view_.names())});
  }
  return section;
}

Section ReportTables::Ranges() const {
  Section section{"Marker ranges",
                  {">CALLS", ">TOTAL", ">MEAN", ">MAX", ">KERNELS", ">KERNEL TIME", "NAME"}};
  for (const Total& range : Shown(report_.ranges, section)) {
    const Moments& times = range.durations.moments();
    section.rows.push_back({Number(times.count()), FormatDuration(times.total()),
                            FormatDuration(times.mean()), FormatDuration(times.max()),
                            Number(range.kernel_calls), FormatDuration(range.kernel_ns),
                            Name(range.name)});
  }
  return section;
}

Section ReportTables::Marks() const {
  Section section{"Marks", {">CALLS", "NAME"}};
  for (const Total& mark : Shown(report_.marks, section)) {
    section.rows.push_back({Number(mark.durations.count()), Name(mark.name)});
  }
  return section;
}

Section ReportTables::Copies() const {
  constexpr double kMaxBytesPerSecond = 0x1p63;  // More would not convert to an integer.
  Section section{"Copies", {">CALLS", ">TOTAL", ">MEAN", ">BYTES", ">BANDWIDTH", "DIRECTION"}};
  uint64_t by_kernels = 0;
  for (const Total& copy : report_.copies) {
    const Moments& times = copy.durations.moments();
    const double per_second = Share(static_cast<double>(copy.bytes) * kSecond, times.total());
    section.rows.push_back({Number(times.count()), FormatDuration(times.total()),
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
    section.rows.push_back(
        {Number(times.count()), FormatDuration(times.total()), FormatDuration(times.mean()),
         allocation.bytes == 0 ? "-" : FormatSize(allocation.bytes), allocation.name});
  }
  return section;
}

Section ReportTables::UnfinishedWork() const {
  Section section{"Without an end time",
                  {"STATUS", ">PID", ">GPU", ">QUEUE", ">SUBMITTED", "KIND", "NAME"}};
  const size_t count =
      std::min(report_.unfinished.size(), limits_.rows == 0 ? SIZE_MAX : limits_.rows);
  for (const Unfinished& event : std::span(report_.unfinished).first(count)) {
    section.rows.push_back({Spaced(StatusName(event.status)), event.process->label,
                            event.gpu ? Number(event.gpu->index()) : "-",
                            event.gpu ? Number(event.queue_id) : "-", Offset(event.submit_ns),
                            Spaced(KindName(event.kind)), Name(view_.names()[event.name])});
  }
  std::vector<std::string> counts;
  counts.reserve(report_.unfinished_totals.size());
  for (const auto& [status, total] : report_.unfinished_totals) {
    counts.push_back(fmt::format("{} {}", total, Spaced(StatusName(status))));
  }
  if (!counts.empty()) {
    section.notes = {
        fmt::format("In all: {}. No other table counts these.", fmt::join(counts, ", "))};
  }
  return section;
}

}  // namespace rocprofd::analysis

#include "client/analysis/findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/counter_findings.h"
#include "client/analysis/rank_comparison.h"
#include "client/analysis/section.h"
#include "client/analysis/stall_findings.h"

namespace rocprofd::analysis {
namespace {

constexpr size_t kNameWidth = 56;
constexpr size_t kMaxOfAKind = 3;
constexpr double kNearLimit = 0.9;
constexpr uint64_t kLongInFlightNs = kSecond;
// A shorter time, or fewer kernels, say nothing about a program.
constexpr uint64_t kLeastSteadyNs = kMillisecond;
constexpr uint64_t kLeastKernels = 10;
constexpr uint64_t kLongStartUpNs = 500 * kMillisecond;
// The thresholds below are shares of the time from the end of a GPU's start-up to its last kernel.
constexpr double kWorthSaying = 0.2;
constexpr double kOneKernelShare = 0.5;
constexpr double kKernelsShare = 0.7;

class Findings {
 public:
  Findings(const CaptureView& view, const Report& report) : view_(view), report_(report) {
    for (const GpuUse& use : report.gpus) {
      if (use.time.kernels() == 0) continue;
      ++gpus_;
      steady_ns_ += use.steady.length_ns();
      busy_ns_ += use.steady_busy_ns;
      kernels_ += use.time.kernels();
      is_blind_ |= use.time.is_blind();
      has_start_up_ |= use.steady.first_ns > use.time.working().first_ns;
      steady_since_ns_ = std::min(steady_since_ns_, use.steady.first_ns);
    }
    for (const Total& kernel : report.kernels) kernel_ns_ += kernel.steady_ns;
    if (!report.session.has_pauses) return;
    // Only the time that was recorded can be shared out.
    steady_ns_ = busy_ns_;
    for (const IdleShare& share : report.idle) steady_ns_ += share.steady_ns;
  }

  std::vector<Finding> Draw() && {
    AddFaultFindings(view_, findings_);
    AddWorkInFlight();
    AddMemory();
    AddStallFindings(report_, findings_);
    AddStragglers();
    AddRooflineFindings(report_, findings_);
    // Counted kernels run one at a time, with gaps that are not the program's.
    if (!report_.counts.kernels.empty()) return std::move(findings_);
    AddSteps();
    if (!is_blind_ && steady_ns_ >= kLeastSteadyNs) {
      AddBounds();
      AddStartUp();
    }
    return std::move(findings_);
  }

 private:
  // A use of the GPUs' time that may be what bounds the program.
  struct Bottleneck {
    std::string_view kind;
    std::string_view words;
    double ns;
    std::string evidence;  // The words that follow the share in the finding.
  };

  std::string Label(std::string_view name) const { return report_.labels.Of(name, kNameWidth); }

  // Reports the first dispatch in flight that is far older than any call of its kernel ever took.
  void AddWorkInFlight() {
    for (const Unfinished& work : report_.unfinished) {
      if (work.status != ROCPROFD_WORK_IN_FLIGHT || work.gpu == nullptr) continue;
      const auto use = std::ranges::find(report_.gpus, work.gpu, &GpuUse::gpu);
      // If the GPU has gone on with other kernels, the dispatch may only be at the back of a long
      // queue.
      if (use == report_.gpus.end() || use->time.in_flight_ns() < kLongInFlightNs) continue;
      const std::string& name = view_.names()[work.name];
      const auto total = std::ranges::find(report_.kernels, name, &Total::name);
      const uint64_t longest_ns =
          total == report_.kernels.end() ? 0 : total->durations.moments().max();
      if (work.age_ns / 2 < longest_ns) continue;
      findings_.push_back(
          {"in_flight",
           fmt::format(
               "Still in flight after {}: {} on GPU {}, of {}.{}", FormatDuration(work.age_ns),
               Label(name), work.gpu->index(), work.process->Title(),
               longest_ns == 0 ? ""
                               : " No other call took over " + FormatDuration(longest_ns) + "."),
           name, Share(use->time.in_flight_ns(), use->time.span().length_ns())});
      return;
    }
  }

  void AddMemory() {
    size_t said = 0;
    bool has_failures = false;
    for (const MemoryHistory& history : report_.memory) {
      const MemoryLevel& level = history.level;
      const std::string where =
          history.gpu ? fmt::format("GPU {}", history.gpu->index()) : "the host";
      has_failures |= level.failures != 0;
      if ((level.failures == 0 && history.PeakShare() < kNearLimit) || ++said > kMaxOfAKind)
        continue;
      const std::string title = level.process->Title();
      if (level.failures != 0) {
        findings_.push_back(
            {"out_of_memory",
             fmt::format(
                 "Out of memory: {} of {} failed on {}. The first asked for {} with {}{} held.",
                 Counted(level.failures, "allocation"), title, where,
                 FormatSize(level.failed_bytes), report_.session.saw_start ? "" : "at least ",
                 FormatSize(level.live_bytes_at_failure)),
             title, history.PeakShare()});
      } else {
        findings_.push_back(
            {"memory_near_limit",
             fmt::format("Memory is near its limit: {} held {} of the {} of {} ({}).", title,
                         FormatSize(level.peak_bytes), FormatSize(history.gpu->vram_bytes()), where,
                         WholePercent(history.PeakShare())),
             title, history.PeakShare()});
      }
    }
    // HIP refuses what is larger than the GPU without asking the runtime below it.
    for (const Total& call : report_.hip_calls) {
      if (has_failures || call.out_of_memory == 0 || ++said > kMaxOfAKind) continue;
      findings_.push_back(
          {"out_of_memory",
           fmt::format("Out of memory: {} returned hipErrorOutOfMemory in {} of {}.", call.name,
                       call.out_of_memory, Counted(call.durations.count(), "call")),
           call.name, Share(call.out_of_memory, call.durations.count())});
    }
  }

  void AddStragglers() {
    size_t said = 0;
    for (const Rank& rank : report_.ranks) {
      // Processes without ranks may have nothing to do with each other, unless the user says so.
      if (!report_.options.ranks && !rank.process->info().has_rank()) continue;
      if (rank.straggling == Straggling::kNo || ++said > kMaxOfAKind) continue;
      const std::string title = rank.process->Title();
      findings_.push_back(
          {"straggler", fmt::format("The job waits for {}. {}", title, WhyItStraggles(rank)), title,
           rank.straggling == Straggling::kSlowKernels
               ? rank.slowdown
               : Share(rank.waited_for_ns, report_.session.time.length_ns())});
    }
  }

  void AddSteps() {
    if (report_.steps.empty()) return;
    const Steps& steps = report_.steps.front();
    const Step& typical = steps.typical;
    const double busy = Share(typical.busy_ns, typical.length_ns());
    std::string text =
        fmt::format("A typical step{} takes {}, with {} and the GPU busy for {}{} of it.",
                    view_.processes().size() > 1 ? " of " + steps.process->Title() : "",
                    FormatDuration(typical.length_ns()), Counted(typical.kernels, "kernel"),
                    typical.has_unknown_time ? "at least " : "", WholePercent(busy));
    if (steps.outlier_count != 0) {
      text += fmt::format(" {} of {} took over {}.", steps.outlier_count, steps.durations.count(),
                          FormatDuration(steps.outlier_limit_ns));
    }
    findings_.push_back({"step", text, steps.process->Title(), busy});
  }

  double IdleNs(std::initializer_list<IdleCause> causes) const {
    double ns = 0;
    for (const IdleShare& share : report_.idle) {
      if (std::ranges::count(causes, share.cause) != 0) ns += share.steady_ns;
    }
    return ns;
  }

  // Kernels overlap, so each has its share of the busy time rather than its own durations.
  double BusyNs(uint64_t kernel_ns) const { return busy_ns_ * Share(kernel_ns, kernel_ns_); }
  double BusyNs(Family family) const {
    const auto total = std::ranges::find(report_.families, family, &FamilyTotal::family);
    return total == report_.families.end() ? 0 : BusyNs(total->steady_ns);
  }

  std::string WhereTheHostWas(double host_ns) const {
    for (const IdleShare& share : report_.idle) {
      if (share.detail.empty() || 2.0 * share.steady_ns < host_ns) continue;
      const std::string name = ShortName(share.detail, kNameWidth / 2);
      return ", mostly in " + (share.cause == IdleCause::kHost ? '"' + name + '"' : name);
    }
    for (const Gap& gap : report_.gaps) {
      if (gap.span.first_ns < steady_since_ns_ || 4.0 * gap.span.length_ns() < host_ns) continue;
      return "; one gap lasted " + FormatDuration(gap.span.length_ns());
    }
    return "";
  }

  std::vector<Bottleneck> ListBottlenecks() const {
    using enum IdleCause;
    const double host_ns = IdleNs({kHost, kOtherCalls, kSynchronization});
    const bool is_loading_exact = std::ranges::none_of(report_.idle, [](const IdleShare& share) {
      return share.is_upper_bound && share.steady_ns != 0;
    });
    std::vector<Bottleneck> bounds = {
        {"host", "the host", host_ns,
         "went in waiting for it to launch" + WhereTheHostWas(host_ns)},
        {"launches", "launches", IdleNs({kBetweenLaunches, kLaunchCalls, kLaunchLatency}),
         fmt::format("went in short gaps between kernels that average {}",
                     FormatDuration(Sum(report_.kernels).mean()))},
        {"copies", "copies", IdleNs({kCopies}) + BusyNs(Family::kCopy),
         "went in copying with no other kernel running"},
        {"collectives", "collectives", BusyNs(Family::kCollective),
         "went in them, and that includes waiting for other ranks"},
        {"code_loading", "code loading", IdleNs({kCodeLoading}),
         is_loading_exact ? "went in loading kernels at their first launch"
                          : "went in gaps that ended with a load; --hip-trace times the loads"},
        {"allocation", "allocation", IdleNs({kAllocation}),
         "went in allocating and freeing memory"},
        {"queued", "dependencies", IdleNs({kQueued}),
         "went by with the next kernel launched but held back"}};
    std::ranges::stable_sort(bounds, std::greater(), &Bottleneck::ns);
    return bounds;
  }

  std::string OfSteadyTime(double ns) const {
    const char* const which = report_.session.has_pauses ? "outside pauses"
                              : has_start_up_            ? "after start-up"
                                                         : "from the first kernel to the last";
    return fmt::format("{} of the {} {}", WholePercent(ns / steady_ns_),
                       FormatDuration(steady_ns_ / gpus_), which);
  }

  void AddComputeBound(double compute_ns) {
    const auto top = std::ranges::max_element(report_.kernels, {}, [](const Total& kernel) {
      const bool computes = kernel.family != Family::kCollective && kernel.family != Family::kCopy;
      return computes ? kernel.steady_ns : 0;
    });
    if (compute_ns < kOneKernelShare * steady_ns_) return;
    if (const double ns = BusyNs(top->steady_ns); ns >= kOneKernelShare * steady_ns_) {
      findings_.push_back(
          {"one_kernel",
           fmt::format("Bound by one kernel: {} takes {}.", Label(top->name), OfSteadyTime(ns)),
           top->name, ns / steady_ns_});
    } else if (compute_ns >= kKernelsShare * steady_ns_) {
      findings_.push_back(
          {"kernels",
           fmt::format("Bound by its kernels: they compute for {}.", OfSteadyTime(compute_ns)), "",
           compute_ns / steady_ns_});
    }
  }

  void AddBounds() {
    const double compute_ns = busy_ns_ - BusyNs(Family::kCopy) - BusyNs(Family::kCollective);
    const size_t before = findings_.size();
    AddComputeBound(compute_ns);
    if (kernels_ < kLeastKernels) return;
    for (const Bottleneck& bound : ListBottlenecks()) {
      if (bound.ns < kWorthSaying * steady_ns_) break;
      // A finding says "Bound" only for a bottleneck that outweighs both the computing and all the
      // others.
      const bool is_first = findings_.size() == before;
      findings_.push_back(
          {bound.kind,
           fmt::format("{} by {}: {} {}.", is_first && bound.ns >= compute_ns ? "Bound" : "Slowed",
                       bound.words,
                       is_first ? OfSteadyTime(bound.ns)
                                : WholePercent(bound.ns / steady_ns_) + " of that time",
                       bound.evidence),
           "", bound.ns / steady_ns_});
    }
  }

  void AddStartUp() {
    const TimeSpan session = report_.session.time;
    const uint64_t ns = TimeSpan{session.first_ns, steady_since_ns_}.length_ns();
    const double share = Share(ns, session.length_ns());
    if (!has_start_up_ || ns < kLongStartUpNs || share < 0.5) return;
    double loading_ns = 0;
    for (const IdleShare& idle : report_.idle) {
      if (idle.cause == IdleCause::kCodeLoading && !idle.is_upper_bound)
        loading_ns += idle.ns - idle.steady_ns;
    }
    findings_.push_back(
        {"start_up",
         fmt::format(
             "Start-up, until a tenth of the kernels had run, took {} of the session's {}{}.",
             FormatDuration(ns), FormatDuration(session.length_ns()),
             loading_ns / gpus_ < ns / 20.0
                 ? ""
                 : ", and loading code " + FormatDuration(loading_ns / gpus_) + " of that"),
         "", share});
  }

  const CaptureView& view_;
  const Report& report_;
  // The next four figures are summed over the GPUs.
  double steady_ns_ = 0;
  double busy_ns_ = 0;
  uint64_t kernel_ns_ = 0;
  uint64_t kernels_ = 0;
  size_t gpus_ = 0;
  bool is_blind_ = false;
  bool has_start_up_ = false;
  uint64_t steady_since_ns_ = UINT64_MAX;  // When the first GPU's start-up ended.
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> DrawFindings(const CaptureView& view, const Report& report) {
  return Findings(view, report).Draw();
}

}  // namespace rocprofd::analysis

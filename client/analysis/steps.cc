#include "client/analysis/steps.h"

#include <re2/re2.h>

#include <algorithm>

#include "client/analysis/blind_spots.h"
#include "client/analysis/session_span.h"

namespace rocprofd::analysis {
namespace {

constexpr size_t kMaxMarkerBytes = 128;
constexpr size_t kLeastListed = 1000;
constexpr size_t kRunsPerFlush = 4096;
// Beyond this, a step's gaps are not held for IdleCauses.
constexpr size_t kMaxTypicalKernels = 1 << 20;

Step::Place PlaceOf(const rocprofd_dispatch_t& dispatch) {
  return {BeganAt(dispatch.work.record), dispatch.work.id};
}

// Takes one process's markers and dispatches in order.
class StepCounter {
 public:
  StepCounter(StepRule rule, size_t max_listed, bool is_blind, Pauses pauses, Steps& steps)
      : rule_(std::move(rule)),
        max_listed_(max_listed),
        is_blind_(is_blind),
        pauses_(std::move(pauses)),
        steps_(steps) {}

  void AddMarker(const rocprofd_record_t& marker) {
    CloseRangeBefore(marker.start_ns);
    if (range_end_ns_ || !rule_.is_step_marker(marker)) return;
    if (IsMarker(marker, ROCPROFD_MARKER_MARK)) {
      Begin(marker.start_ns);
    } else {
      // What was launched since the last range, such as the upload of a batch, stays in this step.
      if (!has_begun_) Begin(marker.start_ns);
      range_end_ns_ = IsTimed(marker) ? marker.end_ns : UINT64_MAX;
      has_ranges_ = true;
    }
    step_.marker = abi::DataOf(marker).substr(0, kMaxMarkerBytes);
  }

  void AddKernel(const rocprofd_dispatch_t& dispatch, NameId name) {
    const rocprofd_record_t& record = dispatch.work.record;
    CloseRangeBefore(BeganAt(record));
    if (BeginsStep(dispatch, name)) Begin(BeganAt(record));
    if (!has_begun_) {
      busy_until_ns_ = std::max(busy_until_ns_, record.end_ns);
      return;
    }
    ++step_.kernels;
    step_.first_launch = std::min(step_.first_launch, PlaceOf(dispatch));
    step_.last_launch = std::max(step_.last_launch, PlaceOf(dispatch));
    is_unfinished_ |= !IsTimed(record) && UnfinishedStatusOf(record) != ROCPROFD_WORK_UNTIMED;
    step_.has_unknown_time |= !IsTimed(record);
    if (IsTimed(record)) runs_.push_back({record.start_ns, record.end_ns});
    if (runs_.size() >= next_flush_) Flush(BeganAt(record));
  }

  // The last step counts only if it is whole. Without a range, we take it to be whole if it has
  // about as many kernels as the one before.
  void Finish() {
    const bool is_like_previous =
        10 * step_.kernels >= 9 * previous_kernels_ && 10 * step_.kernels <= 11 * previous_kernels_;
    if (has_ranges_ ? range_end_ns_.value_or(UINT64_MAX) != UINT64_MAX : is_like_previous) Close();
  }

 private:
  bool BeginsStep(const rocprofd_dispatch_t& dispatch, NameId name) {
    if (rule_.source == StepSource::kGraphs) return sequence_.BeginsGraph(dispatch);
    return rule_.begins_step && rule_.begins_step(sequence_.Next(dispatch, name), step_.kernels);
  }

  void Begin(uint64_t ns) {
    if (std::exchange(has_begun_, true)) return Close();
    step_.span.first_ns = busy_until_ns_ = std::max(busy_until_ns_, ns);
  }

  void CloseRangeBefore(uint64_t now_ns) {
    if (!range_end_ns_ || now_ns < *range_end_ns_) return;
    range_end_ns_.reset();
    Close();
  }

  // Counts the runs that started by `now_ns`. No later submission can start before them.
  void Flush(uint64_t now_ns) {
    if (!std::ranges::is_sorted(runs_, {}, &TimeSpan::first_ns)) {
      std::ranges::sort(runs_, {}, &TimeSpan::first_ns);
    }
    auto run = runs_.begin();
    for (; run != runs_.end() && run->first_ns <= now_ns; ++run) {
      step_.busy_ns += TimeSpan{std::max(run->first_ns, busy_until_ns_), run->last_ns}.length_ns();
      busy_until_ns_ = std::max(busy_until_ns_, run->last_ns);
    }
    runs_.erase(runs_.begin(), run);
    next_flush_ = 2 * runs_.size() + kRunsPerFlush;
  }

  void Close() {
    if (step_.kernels == 0) return;
    Flush(UINT64_MAX);
    Step step = std::exchange(step_, {.span = {busy_until_ns_, 0}});
    previous_kernels_ = step.kernels;
    if (std::exchange(is_unfinished_, false)) return;
    step.span.last_ns = busy_until_ns_;
    // A step that follows a pause begins at its end, and one that a pause cuts is not whole.
    while (const TimeSpan* pause = pauses_.FirstIn({step.span.first_ns, step.last_launch.first})) {
      if (pause->last_ns > step.first_launch.first) return;
      step.span.first_ns = pause->last_ns;
    }
    step.number = steps_.durations.count() + 1;
    step.has_unknown_time |= is_blind_;
    steps_.durations.Add(step.length_ns());

    std::vector<Step>& slowest = steps_.outliers;
    if (slowest.size() < Steps::kMaxOutliers || step.length_ns() > slowest.back().length_ns()) {
      slowest.insert(
          std::ranges::upper_bound(slowest, step.length_ns(), std::greater(), &Step::length_ns),
          step);
      if (slowest.size() > Steps::kMaxOutliers) slowest.pop_back();
    }
    if (steps_.listed.size() < max_listed_) steps_.listed.push_back(std::move(step));
  }

  StepRule rule_;
  const size_t max_listed_;
  const bool is_blind_;
  const Pauses pauses_;
  Steps& steps_;
  LaunchSequence sequence_;
  bool has_begun_ = false;
  bool has_ranges_ = false;
  std::optional<uint64_t> range_end_ns_;  // While the host is in a step's range.
  Step step_;
  bool is_unfinished_ = false;
  uint64_t previous_kernels_ = 0;
  uint64_t busy_until_ns_ = 0;
  std::vector<TimeSpan> runs_;
  size_t next_flush_ = kRunsPerFlush;
};

// An outlier is beyond Tukey's far fence, and at least a fifth over the median, so that steady
// steps have none.
void KeepOutliers(Steps& steps) {
  const Distribution& times = steps.durations;
  const uint64_t upper = times.Percentile(75), median = times.Percentile(50);
  steps.outlier_limit_ns =
      std::max(upper + 3 * (upper - times.Percentile(25)), median + median / 5);
  auto is_outlier = [&](const Step& step) { return step.length_ns() > steps.outlier_limit_ns; };
  std::erase_if(steps.outliers, std::not_fn(is_outlier));
  steps.outlier_count =
      steps.listed.size() == times.count()
          ? std::ranges::count_if(steps.listed, is_outlier)
          : std::max(times.CountAbove(steps.outlier_limit_ns), uint64_t{steps.outliers.size()});
}

Step MedianOf(const Steps& steps) {
  std::vector<const Step*> order(steps.listed.size());
  std::ranges::transform(steps.listed, order.begin(), [](const Step& step) { return &step; });
  std::ranges::stable_sort(order, {}, &Step::length_ns);
  if (order.size() == steps.durations.count()) return *order[(order.size() - 1) / 2];
  const auto near =
      std::ranges::lower_bound(order, steps.durations.Percentile(50), {}, &Step::length_ns);
  return near == order.end() ? *order.back() : **near;
}

absl::Status TakeApartTypical(CaptureView& view, const CodeLoads& loads, Steps& steps) {
  const Step& step = steps.typical;
  const TimeSpan launches{step.first_launch.first, step.last_launch.first};
  const bool knows_idle = !step.has_unknown_time && step.kernels <= kMaxTypicalKernels;
  Totals totals;
  // Each holds its kernel's span until that is turned into the gap before it.
  std::vector<IdleCauses::Gap> runs;
  RETURN_IF_ERROR(view.ForEach(
      {.kinds = abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH),
       .process = steps.process,
       .times = {&launches, 1},
       .details = capture::Details::kSkip},
      [&](const Process& process, const rocprofd_record_t& record) {
        const Step::Place place = PlaceOf(abi::As<rocprofd_dispatch_t>(record));
        if (place < step.first_launch || place > step.last_launch || !IsTimed(record)) {
          return absl::OkStatus();
        }
        totals[view.names().IdOf(process, record)].durations.Add(DurationOf(record));
        if (knows_idle) {
          runs.push_back(
              {{record.start_ns, record.end_ns}, &process, 0, record.thread_id, place.first});
        }
        return absl::OkStatus();
      }));
  steps.typical_kernels = std::move(totals).Finish(view.names());
  for (Total& kernel : steps.typical_kernels) kernel.family = FamilyOf(kernel.name);

  std::ranges::sort(runs, {}, [](const IdleCauses::Gap& run) { return run.span.first_ns; });
  IdleCauses causes(view, loads);
  uint64_t busy_until_ns = step.span.first_ns;
  for (IdleCauses::Gap& gap : runs) {
    const TimeSpan kernel = std::exchange(gap.span, {busy_until_ns, gap.span.first_ns});
    causes.Add(gap);
    busy_until_ns = std::max(busy_until_ns, kernel.last_ns);
  }
  ASSIGN_OR_RETURN(steps.typical_idle, std::move(causes).Finish());
  return absl::OkStatus();
}

absl::Status Count(CaptureView& view, StepRule rule, bool is_blind, Steps& steps) {
  Scope scope{.kinds = abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH), .process = steps.process};
  if (rule.source == StepSource::kMarkers) {
    scope.kinds |= abi::KindBit(ROCPROFD_KIND_MARKER);
    scope.details = capture::Details::kSkip;
  }
  Pauses pauses;
  pauses.Add(view, *steps.process);
  StepCounter counter(std::move(rule),
                      std::max(Steps::kMaxListed / view.processes().size(), kLeastListed), is_blind,
                      std::move(pauses), steps);
  RETURN_IF_ERROR(view.ForEachInOrder(scope, [&](const Process& process,
                                                 const rocprofd_record_t& record) {
    if (record.kind == ROCPROFD_KIND_MARKER) {
      counter.AddMarker(record);
    } else {
      counter.AddKernel(abi::As<rocprofd_dispatch_t>(record), view.names().IdOf(process, record));
    }
    return absl::OkStatus();
  }));
  counter.Finish();
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Steps>> FindSteps(CaptureView& view, const CodeLoads& loads,
                                             const std::string& step_at) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RE2> wanted, CompileRegex(step_at));
  const BlindSpots blind = FindBlindSpots(view);
  const bool omits_kernels = FindSessionSpan(view).omits_kernels;
  std::vector<Steps> all;
  for (const Process& process : view.processes()) {
    ASSIGN_OR_RETURN(std::optional<StepRule> rule, FindStepRule(view, process, wanted.get()));
    if (!rule) continue;
    Steps steps{&process, rule->source, rule->name};
    RETURN_IF_ERROR(Count(view, *std::move(rule),
                          omits_kernels || blind.process_keys.contains(process.key), steps));
    if (steps.listed.empty()) continue;
    KeepOutliers(steps);
    steps.typical = MedianOf(steps);
    RETURN_IF_ERROR(TakeApartTypical(view, loads, steps));
    all.push_back(std::move(steps));
  }
  std::ranges::stable_sort(all, {}, [](const Steps& steps) { return steps.process->RankOrder(); });
  return all;
}

}  // namespace rocprofd::analysis

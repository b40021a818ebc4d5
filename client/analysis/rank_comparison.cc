#include "client/analysis/rank_comparison.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/units.h"
#include "client/analysis/occupancy.h"

namespace rocprofd::analysis {
namespace {

// GPUs of one model differ by a few percent.
constexpr double kStragglerMargin = 0.1;
constexpr uint64_t kLeastCalls = 3;
constexpr uint64_t kSamplePerProcess = 100'000;
constexpr size_t kMaxSeries = 100'000;
constexpr size_t kLeastRanksForSpread = 4;

// For each of two or more values, the median of the others. With the value itself included, the
// slower of two ranks would be half of its own yardstick.
std::vector<double> MediansOfOthers(const std::vector<double>& values) {
  std::vector<double> sorted = values, medians;
  std::ranges::sort(sorted);
  for (const double value : values) {
    auto other = [&](size_t i) { return sorted[i] < value ? sorted[i] : sorted[i + 1]; };
    const size_t others = values.size() - 1;
    medians.push_back((other((others - 1) / 2) + other(others / 2)) / 2);
  }
  return medians;
}

// How far ranks differ in any case: three standard deviations, from the median distance to their
// median, which a few stragglers do not move.
double SpreadOf(const std::vector<double>& values) {
  constexpr double kDeviationsPerMedianDistance = 1.4826;
  if (values.size() < kLeastRanksForSpread) return 0;
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  const size_t middle = (sorted.size() - 1) / 2;
  const double median = sorted[middle];
  for (double& value : sorted) value = std::abs(value - median);
  std::ranges::sort(sorted);
  return 3 * kDeviationsPerMedianDistance * sorted[middle];
}

// How much longer a rank's kernels took than at the others' pace, and how much chance explains.
struct Excess {
  double ns = 0;
  double variance = 0;
  uint64_t calls = 0;

  bool IsBeyondNoise() const {
    return calls >= kLeastCalls && std::abs(ns) > NoiseFactor(calls) * std::sqrt(variance);
  }
};

// What the sample holds of one rank after its start-up.
struct Pace {
  uint64_t kernels = 0;
  TimeSpan span;
  double compute_ns = 0;
  Excess compute, collectives;
};

// The calls of one kernel with one shape in one job, by the index of the rank.
using Series = std::vector<std::pair<size_t, Moments>>;

void Compare(Series series, bool is_collective, std::vector<Pace>& paces) {
  std::erase_if(series, [](const auto& entry) { return entry.second.count() < 2; });
  if (series.size() < 2) return;
  auto medians = [&](auto figure) {
    std::vector<double> values;
    for (const auto& [rank, moments] : series) values.push_back(figure(moments));
    return MediansOfOthers(values);
  };
  const std::vector<double> means = medians([](const Moments& m) { return m.mean(); });
  const std::vector<double> variances = medians(std::mem_fn(&Moments::VarianceOfMean));
  const std::vector<double> counts = medians([](const Moments& m) { return 1.0 * m.count(); });
  for (size_t i = 0; i < series.size(); ++i) {
    const auto& [rank, moments] = series[i];
    const double calls = moments.count();
    // One kernel serves every collective, so only like counts suggest like operations.
    if (is_collective && std::abs(calls - counts[i]) > counts[i] / 5) continue;
    Excess& excess = is_collective ? paces[rank].collectives : paces[rank].compute;
    excess.ns += calls * (moments.mean() - means[i]);
    excess.variance += calls * calls * (moments.VarianceOfMean() + variances[i]);
    excess.calls += moments.count();
  }
}

}  // namespace

absl::Status RankComparison::FindStragglers(std::vector<Rank>& ranks) const {
  absl::flat_hash_map<std::string, uint32_t> jobs;
  absl::flat_hash_map<NameId, bool> are_collectives;
  absl::flat_hash_map<std::tuple<uint32_t, NameId, LaunchShape>, Series> all_series;
  std::vector<Pace> paces(ranks.size());
  const size_t stride = std::ranges::max(work_, {}, &Work::kernels).kernels / kSamplePerProcess + 1;

  for (size_t i = 0, entries = 0; i < ranks.size(); ++i) {
    const Process& process = *ranks[i].process;
    int64_t start_up_left = ranks[i].kernels / kStartUpDivisor / stride;
    const uint32_t job = jobs.try_emplace(process.info().job(), jobs.size()).first->second;
    auto add = [&](const Process&, const rocprofd_record_t& record) {
      const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
      if (!IsTimed(record) || start_up_left-- > 0) return absl::OkStatus();
      const NameId name = view_.names().IdOf(process, record);
      const auto [is_collective, is_new] = are_collectives.try_emplace(name);
      if (is_new) is_collective->second = IsCollective(view_.names()[name]);
      ++paces[i].kernels;
      paces[i].span.Include(record.start_ns);
      paces[i].span.Include(record.end_ns);
      if (!is_collective->second) paces[i].compute_ns += DurationOf(record);

      const std::tuple key(job, name,
                           is_collective->second ? LaunchShape{} : LaunchShape::Of(dispatch));
      // Shapes that the first ranks have no room for could not be compared anyway.
      if (all_series.size() >= kMaxSeries && !all_series.contains(key)) return absl::OkStatus();
      Series& series = all_series[key];
      if (series.empty() || series.back().first != i) {
        if (++entries > 10 * kMaxSeries) return absl::OkStatus();
        series.emplace_back(i, Moments());
      }
      series.back().second.Add(DurationOf(record));
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(view_.ForEach({.kinds = abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH),
                                   .process = &process,
                                   .stride = stride},
                                  add));
  }
  for (auto& [key, series] : all_series) {
    Compare(std::move(series), are_collectives[std::get<1>(key)], paces);
  }

  std::vector<double> slowdowns, lateness;
  for (size_t i = 0; i < ranks.size(); ++i) {
    const Pace& pace = paces[i];
    // The slowdown is a share of all the rank's compute time, so that one small kernel does not
    // make a straggler.
    slowdowns.push_back(Share(pace.compute.ns, pace.compute_ns - pace.compute.ns));
    const uint64_t steady_kernels = ranks[i].kernels - ranks[i].kernels / kStartUpDivisor;
    const double waited_ns =
        -pace.collectives.ns * std::max(Share(steady_kernels, pace.kernels), 1.0);
    lateness.push_back(Share(waited_ns, pace.span.length_ns()));
    ranks[i].slowdown = slowdowns.back();
    ranks[i].waited_for_ns = std::clamp(waited_ns, 0.0, 0x1p63);
  }
  const double slow_limit = std::max(kStragglerMargin, SpreadOf(slowdowns));
  const double late_limit = std::max(kStragglerMargin, SpreadOf(lateness));
  for (size_t i = 0; i < ranks.size(); ++i) {
    if (slowdowns[i] > slow_limit && paces[i].compute.IsBeyondNoise()) {
      ranks[i].straggling = Straggling::kSlowKernels;
    } else if (lateness[i] > late_limit && paces[i].collectives.IsBeyondNoise()) {
      ranks[i].straggling = Straggling::kLateToCollectives;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Rank>> RankComparison::Finish(const GpuActivity& activity) const {
  std::vector<Rank> ranks;
  for (const Process& process : view_.processes()) {
    const Work& work = work_[process.index];
    if (work.kernels == 0) continue;
    Rank& rank = ranks.emplace_back(Rank{.process = &process,
                                         .gpus = activity.UseBy(process),
                                         .kernels = work.kernels,
                                         .compute_ns = work.compute_ns,
                                         .collective_ns = work.collective_ns});
    for (const GpuUse& use : rank.gpus) {
      rank.busy_ns += use.time.busy_ns();
      rank.idle_ns += use.time.idle_ns();
      rank.unknown_ns += use.time.unknown_ns();
      rank.is_blind |= use.time.is_blind();
    }
  }
  std::ranges::stable_sort(ranks, {}, [](const Rank& rank) { return rank.process->RankOrder(); });
  if (ranks.size() > 1) RETURN_IF_ERROR(FindStragglers(ranks));
  return ranks;
}

std::string WhyItStraggles(const Rank& rank) {
  if (rank.straggling == Straggling::kSlowKernels) {
    return fmt::format("Its kernels take {:.0f}% longer than on the others.", 100 * rank.slowdown);
  }
  return fmt::format("It comes late to collectives, where the others wait {} for it.",
                     FormatDuration(rank.waited_for_ns));
}

}  // namespace rocprofd::analysis

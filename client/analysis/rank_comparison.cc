#include "client/analysis/rank_comparison.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "base/units.h"

namespace rocprofd::analysis {
namespace {

// GPUs of one model differ by a few percent.
constexpr double kStragglerMargin = 0.1;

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

// A rank's compute kernels that others ran too: what they took, and would take at the others' pace.
struct Pace {
  double actual_ns = 0;
  double expected_ns = 0;
};

using MomentsByProcess = std::map<uint32_t, Moments>;

void ComparePace(const MomentsByProcess& kernel, std::vector<Pace>& paces) {
  if (kernel.size() < 2) return;
  std::vector<double> means;
  for (const auto& [process, moments] : kernel) means.push_back(moments.mean());
  const std::vector<double> usual = MediansOfOthers(means);
  auto usual_ns = usual.begin();
  for (const auto& [process, moments] : kernel) {
    paces[process].actual_ns += moments.total();
    paces[process].expected_ns += *usual_ns++ * moments.count();
  }
}

void CompareWaiting(std::vector<Rank>& ranks) {
  std::vector<Rank*> members;
  std::vector<double> waits;
  for (Rank& rank : ranks) {
    if (rank.collective_ns == 0) continue;
    members.push_back(&rank);
    waits.push_back(rank.collective_ns);
  }
  if (members.size() < 2) return;
  const std::vector<double> usual = MediansOfOthers(waits);
  for (size_t i = 0; i < members.size(); ++i) {
    members[i]->waited_for_ns = std::max(usual[i] - waits[i], 0.0);
  }
}

Straggling Judge(const Rank& rank) {
  if (rank.slowdown > kStragglerMargin) return Straggling::kSlowKernels;
  const bool is_late =
      rank.waited_for_ns > kStragglerMargin * (rank.busy_ns + rank.idle_ns + rank.unknown_ns);
  return is_late ? Straggling::kLateToCollectives : Straggling::kNo;
}

}  // namespace

bool IsCollective(const std::string& kernel) {
  static const RE2* const kNames =
      new RE2("(?i)[nr]ccl|msccl|all_?(reduce|gather|to_?all)|reduce_?scatter");
  return RE2::PartialMatch(kernel, *kNames);
}

std::vector<Rank> RankComparison::Finish(CaptureView& view, const GpuActivity& activity) const {
  std::vector<Rank> ranks;
  for (const Process& process : view.processes()) {
    Rank& rank = ranks.emplace_back(Rank{&process, activity.UseBy(process)});
    for (const GpuUse& use : rank.gpus) {
      rank.kernels += use.time.kernels();
      rank.busy_ns += use.time.busy_ns();
      rank.idle_ns += use.time.idle_ns();
      rank.unknown_ns += use.time.unknown_ns();
      rank.is_blind |= use.time.is_blind();
    }
  }

  std::map<NameId, MomentsByProcess> by_name;
  for (const auto& [key, moments] : kernels_) by_name[key.first][key.second] = moments;
  std::vector<Pace> paces(ranks.size());
  for (const auto& [name, kernel] : by_name) {
    const bool is_collective = IsCollective(view.names()[name]);
    for (const auto& [process, moments] : kernel) {
      (is_collective ? ranks[process].collective_ns : ranks[process].compute_ns) += moments.total();
    }
    if (!is_collective) ComparePace(kernel, paces);
  }
  CompareWaiting(ranks);
  for (size_t i = 0; i < ranks.size(); ++i) {
    // Over all its compute time, so that one small kernel in common does not make a straggler.
    const double excess_ns = paces[i].actual_ns - paces[i].expected_ns;
    ranks[i].slowdown = Share(excess_ns, ranks[i].compute_ns - excess_ns);
    ranks[i].straggling = Judge(ranks[i]);
  }

  std::erase_if(ranks, [](const Rank& rank) { return rank.kernels == 0; });
  std::ranges::stable_sort(ranks, {}, [](const Rank& rank) {
    return std::pair(!rank.process->info().has_rank(), rank.process->info().rank());
  });
  return ranks;
}

std::string DescribeStraggler(const Rank& rank) {
  if (rank.straggling == Straggling::kSlowKernels) {
    return fmt::format("Straggler: {}. Its kernels take {:.0f}% longer than on the others.",
                       rank.process->Title(), 100 * rank.slowdown);
  }
  return fmt::format(
      "Straggler: {}. It comes late to collectives, where the others wait {} for it.",
      rank.process->Title(), FormatDuration(rank.waited_for_ns));
}

}  // namespace rocprofd::analysis

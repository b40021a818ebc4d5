#include "client/analysis/diff.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "client/analysis/name_parts.h"

namespace rocprofd::analysis {
namespace {

using Kernels = std::vector<const Total*>;
using Pairs = std::vector<std::pair<const Total*, const Total*>>;

constexpr uint64_t kLeastCalls = 3;
// Two runs differ by this much through clocks and heat alone, however steady each one is.
constexpr double kLeastNoise = 0.01;

// Tells growth from noise by Welch's test.
GrowthTest TestGrowth(double growth_ns, double variance, uint64_t calls, double base_ns) {
  base_ns = std::max(base_ns, 1.0);
  GrowthTest test{growth_ns / base_ns};
  if (calls < kLeastCalls) return test;
  test.noise = std::max(NoiseFactor(calls) * std::sqrt(variance) / base_ns, kLeastNoise);
  if (std::abs(test.growth) <= test.noise) {
    test.verdict = Verdict::kWithinNoise;
  } else {
    test.verdict = test.growth > 0 ? Verdict::kGrew : Verdict::kShrank;
  }
  return test;
}

GrowthTest CompareMeans(const Moments& before, const Moments& after, double base_ns) {
  return TestGrowth(after.mean() - before.mean(), before.VarianceOfMean() + after.VarianceOfMean(),
                    std::min(before.count(), after.count()), base_ns);
}

// Tensile spells a kernel's tile and tuning out in its name, where C++ has template arguments.
std::string TemplateOf(const std::string& name) {
  const std::string stem = StemOf(name);
  return stem.substr(0, stem.starts_with("Cijk_") ? stem.find("_MT") : stem.size());
}

// Moves the kernels that have equal keys from `diff`'s two lists to `pairs`. Where several share a
// key, they are paired by their calls and their time, if `may_guess`.
template <typename Key>
void PairBy(Key key, bool may_guess, Diff& diff, Pairs& pairs) {
  std::map<std::string, std::pair<Kernels, Kernels>> groups;
  for (const Total* kernel : diff.removed) groups[key(kernel->name)].first.push_back(kernel);
  for (const Total* kernel : diff.added) groups[key(kernel->name)].second.push_back(kernel);
  diff.removed.clear();
  diff.added.clear();
  for (auto& [name, group] : groups) {
    auto& [old, fresh] = group;
    size_t count = std::min(old.size(), fresh.size());
    if (!may_guess && old.size() + fresh.size() != 2) count = 0;
    for (Kernels* side : {&old, &fresh}) {
      std::ranges::stable_sort(*side, std::greater(),
                               [](const Total* kernel) { return kernel->durations.count(); });
    }
    for (size_t i = 0; i < count; ++i) pairs.emplace_back(old[i], fresh[i]);
    diff.removed.insert(diff.removed.end(), old.begin() + count, old.end());
    diff.added.insert(diff.added.end(), fresh.begin() + count, fresh.end());
  }
  // The pointers are into a report's list, so sorting them puts the longest kernel first.
  std::ranges::sort(diff.removed);
  std::ranges::sort(diff.added);
}

double UsualRatioOfCalls(const Pairs& pairs) {
  std::vector<double> ratios;
  for (const auto& [old, fresh] : pairs) {
    // What runs once, at start-up, does not grow with the capture.
    if (std::min(old->durations.count(), fresh->durations.count()) < kLeastCalls) continue;
    ratios.push_back(Share(fresh->durations.count(), old->durations.count()));
  }
  std::ranges::sort(ratios);
  return ratios.empty() ? 1 : ratios[(ratios.size() - 1) / 2];
}

double VarianceOfTotal(const std::vector<Total>& kernels) {
  double variance = 0;
  for (const Total& kernel : kernels) {
    const Moments& moments = kernel.durations.moments();
    variance += moments.VarianceOfMean() * moments.count() * moments.count();
  }
  return variance;
}

TotalChange CompareTotals(const Report& before, const Report& after, const Pairs& pairs) {
  const Moments old = Sum(before.kernels), fresh = Sum(after.kernels);
  const bool are_whole = before.session.is_whole_run && after.session.is_whole_run;
  const double work = are_whole ? 1 : UsualRatioOfCalls(pairs);
  const double expected_ns = work * old.total();
  return {TestGrowth(fresh.total() - expected_ns,
                     work * work * VarianceOfTotal(before.kernels) + VarianceOfTotal(after.kernels),
                     std::min(old.count(), fresh.count()), expected_ns),
          old.total(), fresh.total(), work};
}

}  // namespace

size_t Diff::CountExceeding(double threshold) const {
  auto exceeds = [&](const Change& change) { return change.Exceeds(threshold); };
  return std::ranges::count_if(kernels, exceeds) + std::ranges::count_if(gaps, exceeds);
}

Diff Compare(const Report& before, const Report& after) {
  Diff diff;
  for (const Total& kernel : before.kernels) diff.removed.push_back(&kernel);
  for (const Total& kernel : after.kernels) diff.added.push_back(&kernel);
  Pairs pairs;
  PairBy([](const std::string& name) { return name; }, false, diff, pairs);
  PairBy([](const std::string& name) { return TemplateOf(name) + ' ' + WithoutNumbers(name); },
         true, diff, pairs);
  PairBy(TemplateOf, false, diff, pairs);

  for (const auto& [old, fresh] : pairs) {
    const Moments &old_times = old->durations.moments(), &times = fresh->durations.moments();
    diff.kernels.push_back({CompareMeans(old_times, times, old_times.mean()), fresh->name,
                            old->name, old_times, times});
    if (old->idle_before.count() == 0 || fresh->idle_before.count() == 0) continue;
    diff.gaps.push_back({CompareMeans(old->idle_before, fresh->idle_before,
                                      old_times.mean() + old->idle_before.mean()),
                         fresh->name, old->name, old->idle_before, fresh->idle_before});
  }
  std::ranges::stable_sort(diff.kernels, std::greater(), &Change::cost_ns);
  std::ranges::stable_sort(diff.gaps, std::greater(), &Change::cost_ns);
  diff.total = CompareTotals(before, after, pairs);
  std::map<std::string_view, std::string_view> old_names;
  for (const auto& [old, fresh] : pairs) old_names[fresh->name] = old->name;
  diff.counts = CompareCounts(before.counts, after.counts, old_names);
  return diff;
}

}  // namespace rocprofd::analysis

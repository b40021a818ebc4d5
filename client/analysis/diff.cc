#include "client/analysis/diff.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

namespace rocprofd::analysis {
namespace {

constexpr uint64_t kLeastCalls = 3;
// Two runs differ by this much through clocks and heat alone, however steady each one is.
constexpr double kLeastNoise = 0.01;

// Welch's test. The factor follows Student's t at three sigma, which is wider for few calls.
double NoiseNs(const Moments& a, const Moments& b) {
  const double standard_error = std::hypot(a.standard_deviation() / std::sqrt(a.count()),
                                           b.standard_deviation() / std::sqrt(b.count()));
  const double degrees_of_freedom = std::min(a.count(), b.count()) - 1;
  return 3 * (1 + 4 / degrees_of_freedom) * standard_error;
}

Change Judge(std::string_view name, const Moments& before, const Moments& after, double base_ns) {
  base_ns = std::max(base_ns, 1.0);
  Change change{name, before, after, (after.mean() - before.mean()) / base_ns};
  if (std::min(before.count(), after.count()) < kLeastCalls) return change;
  change.noise = std::max(NoiseNs(before, after) / base_ns, kLeastNoise);
  if (std::abs(change.growth) <= change.noise) {
    change.verdict = Verdict::kWithinNoise;
  } else {
    change.verdict = change.growth > 0 ? Verdict::kGrew : Verdict::kShrank;
  }
  return change;
}

}  // namespace

size_t Diff::CountExceeding(double threshold) const {
  auto exceeds = [&](const Change& change) { return change.Exceeds(threshold); };
  return std::ranges::count_if(kernels, exceeds) + std::ranges::count_if(gaps, exceeds);
}

Diff Compare(const Report& before, const Report& after) {
  absl::flat_hash_map<std::string_view, const Total*> unmatched;
  for (const Total& kernel : before.kernels) unmatched[kernel.name] = &kernel;

  Diff diff;
  for (const Total& kernel : after.kernels) {
    const auto match = unmatched.extract(kernel.name);
    if (match.empty()) {
      diff.added.push_back(&kernel);
      continue;
    }
    const Total& old = *match.mapped();
    const double old_ns = old.durations.moments().mean();
    diff.kernels.push_back(
        Judge(kernel.name, old.durations.moments(), kernel.durations.moments(), old_ns));
    if (old.idle_before.count() == 0 || kernel.idle_before.count() == 0) continue;
    diff.gaps.push_back(
        Judge(kernel.name, old.idle_before, kernel.idle_before, old_ns + old.idle_before.mean()));
  }
  for (const Total& kernel : before.kernels) {
    if (unmatched.contains(kernel.name)) diff.removed.push_back(&kernel);
  }
  std::ranges::stable_sort(diff.kernels, std::greater(), &Change::cost_ns);
  std::ranges::stable_sort(diff.gaps, std::greater(), &Change::cost_ns);
  return diff;
}

}  // namespace rocprofd::analysis

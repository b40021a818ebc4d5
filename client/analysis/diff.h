// Compares the reports of two captures, kernel by kernel and in all.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/counter_diff.h"
#include "client/analysis/report.h"

namespace rocprofd::analysis {

enum class Verdict { kGrew, kShrank, kWithinNoise, kTooFewCalls };

// A growth, how much growth chance could explain, and what follows from the two. 0.1 is 10%.
struct GrowthTest {
  double growth = 0;
  double noise = 0;
  Verdict verdict = Verdict::kTooFewCalls;

  bool Exceeds(double threshold) const { return verdict == Verdict::kGrew && growth > threshold; }
};

// The mean of one kernel's durations, or of the idle times that preceded it, in two captures. A
// gap's growth is a share of the gap and its kernel together, since a tiny gap doubles at no cost.
struct Change : GrowthTest {
  std::string_view name;
  std::string_view name_before;  // It differs if the kernel's template arguments have changed.
  Moments before, after;

  // What the change costs over all the later capture's calls.
  double cost_ns() const { return (after.mean() - before.mean()) * after.count(); }
};

// The time of all kernels, including those that only one capture has.
struct TotalChange : GrowthTest {
  uint64_t before_ns = 0;
  uint64_t after_ns = 0;
  // How many times as much work the later capture holds, which is not counted as growth. It is 1
  // between whole runs, and otherwise the usual ratio of the calls of a kernel.
  double work = 1;
};

// A Diff points into the two reports that it was made from.
struct Diff {
  // Both lists are of the kernels that both captures have, the most costly change first. A kernel
  // is not in `gaps` if either capture does not know what ran before it.
  std::vector<Change> kernels, gaps;
  std::vector<const Total*> added, removed;
  TotalChange total;
  std::vector<CountsChange> counts;

  // Counts the kernels and gaps that grew by more than `threshold`.
  size_t CountExceeding(double threshold) const;
};

Diff Compare(const Report& before, const Report& after);

}  // namespace rocprofd::analysis

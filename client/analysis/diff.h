#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/report.h"

namespace rocprofd::analysis {

enum class Verdict { kGrew, kShrank, kWithinNoise, kTooFewCalls };

// One kernel's durations, or the idle times that preceded it, in two captures.
struct Change {
  std::string_view name;
  Moments before, after;
  // The growth of the mean, and how much growth chance could explain. 0.1 is 10%. A gap's are
  // shares of the gap and its kernel together, since a tiny gap doubles at no cost.
  double growth = 0;
  double noise = 0;
  Verdict verdict = Verdict::kTooFewCalls;

  // What the change costs over all the later capture's calls.
  double cost_ns() const { return (after.mean() - before.mean()) * after.count(); }
  bool Exceeds(double threshold) const { return verdict == Verdict::kGrew && growth > threshold; }
};

// It refers to its two reports.
struct Diff {
  // Of the kernels in both, the most costly first. One has no gap if either capture does not know
  // what came before it.
  std::vector<Change> kernels, gaps;
  std::vector<const Total*> added, removed;

  size_t CountExceeding(double threshold) const;
};

Diff Compare(const Report& before, const Report& after);

}  // namespace rocprofd::analysis

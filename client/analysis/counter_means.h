// Combines the passes of one plan into values of its metrics. Whoever reads the passes owns the
// CounterMeans or the CounterRates, on the same thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "client/analysis/counted_passes.h"

namespace rocprofd::analysis {

struct Measure {
  // There is no value if the metric's counters were never counted, or if it divides by zero.
  std::optional<double> value;
  // Whether its counters were not all counted together.
  bool mixes_passes = false;
};

// Computes metrics from the mean counts, so a long dispatch weighs more in a ratio than a short
// one.
class CounterMeans {
 public:
  explicit CounterMeans(const counters::Evaluator& evaluator) : evaluator_(&evaluator) {}

  // Takes whole passes. The means are for a `weight` of 1, such as a dispatch or a second.
  void Add(const CountedPass& pass, double weight);

  Measure Of(uint32_t definition) const;
  // The measure has no value if the plan lacks the name.
  Measure Of(std::string_view name) const;

  const counters::Evaluator& evaluator() const { return *evaluator_; }
  bool has_every_group() const { return std::ssize(groups_) == evaluator_->plan().groups_size(); }

 private:
  struct Group {
    double weight = 0;
    std::map<uint32_t, std::vector<double>> sums;  // By counter.
  };

  const counters::Evaluator* evaluator_;
  std::map<uint32_t, Group> groups_;
};

// Follows one GPU through time. Groups are counted at different times, so every count is made a
// rate first, and a total such as FLOPS comes out per second.
class CounterRates {
 public:
  // Visits each requested name whose value this pass changes. A metric that mixes passes uses the
  // latest rates of the other groups.
  void Add(const CountedPass& pass, absl::FunctionRef<void(uint32_t definition, double)> visit);

 private:
  std::map<uint32_t, std::vector<double>> rates_;  // By counter.
};

}  // namespace rocprofd::analysis

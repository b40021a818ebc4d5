#include "client/analysis/counter_means.h"

#include <algorithm>

#include "base/units.h"

namespace rocprofd::analysis {
namespace {

void AddTo(std::vector<double>& sums, const std::vector<double>& values) {
  sums.resize(values.size());
  std::ranges::transform(sums, values, sums.begin(), std::plus());
}

}  // namespace

void CounterMeans::Add(const CountedPass& pass, double weight) {
  if (weight <= 0) return;
  Group& group = groups_[pass.head.group];
  group.weight += weight;
  for (uint32_t counter = 0; counter < pass.values.size(); ++counter) {
    if (!pass.values[counter].empty()) AddTo(group.sums[counter], pass.values[counter]);
  }
}

Measure CounterMeans::Of(uint32_t definition) const {
  const bool mixes_passes = evaluator_->MixesPasses(definition);
  std::map<uint32_t, std::vector<double>> means;
  for (const uint32_t counter : evaluator_->InputsOf(definition)) {
    std::vector<double>& mean = means[counter];
    double weight = 0;
    for (const auto& [index, group] : groups_) {
      // Several groups may have a counter, but a ratio is only exact within those that have it all.
      const auto sums = group.sums.find(counter);
      if (sums == group.sums.end() || (!mixes_passes && !evaluator_->IsInGroup(definition, index)))
        continue;
      AddTo(mean, sums->second);
      weight += group.weight;
    }
    for (double& value : mean) value /= weight;
  }
  auto values_of = [&](uint32_t counter) { return std::span<const double>(means[counter]); };
  return {evaluator_->Evaluate(definition, values_of), mixes_passes};
}

Measure CounterMeans::Of(std::string_view name) const {
  const std::optional<uint32_t> definition = evaluator_->IndexOf(name);
  return definition ? Of(*definition) : Measure();
}

void CounterRates::Add(const CountedPass& pass, absl::FunctionRef<void(uint32_t, double)> visit) {
  const double seconds = static_cast<double>(pass.Span().length_ns()) / kSecond;
  if (!pass.IsWhole() || seconds == 0) return;
  for (uint32_t counter = 0; counter < pass.values.size(); ++counter) {
    if (pass.values[counter].empty()) continue;
    for (double& rate : rates_[counter] = pass.values[counter]) rate /= seconds;
  }
  const counters::Evaluator& evaluator = *pass.evaluator;
  auto is_new = [&](uint32_t counter) { return !pass.values[counter].empty(); };
  auto rates_of = [&](uint32_t counter) { return std::span<const double>(rates_[counter]); };
  for (const std::string& name : evaluator.plan().names()) {
    const std::optional<uint32_t> definition = evaluator.IndexOf(name);
    if (!definition) continue;
    const bool has_changed = evaluator.MixesPasses(*definition)
                                 ? std::ranges::any_of(evaluator.InputsOf(*definition), is_new)
                                 : evaluator.IsInGroup(*definition, pass.head.group);
    if (!has_changed) continue;
    if (const std::optional<double> value = evaluator.Evaluate(*definition, rates_of))
      visit(*definition, *value);
  }
}

}  // namespace rocprofd::analysis

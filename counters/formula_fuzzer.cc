// An input is some formulas, which a tenant defines as A, B and C and then asks for. The request is
// refused as wrong usage, or else its groups fit the hardware and all its metrics can be evaluated.

#include <cmath>
#include <map>

#include "base/fuzzing.h"
#include "base/text.h"
#include "counters/blocks.h"
#include "counters/plan.h"

namespace rocprofd::fuzzing {
namespace {

v1::Gpu SmallGpu() {
  v1::Gpu gpu;
  gpu.set_architecture("gfx942");
  gpu.set_compute_units(8);
  for (const auto& [name, value] : std::map<std::string, uint64_t>{
           {"num_xcc", 2}, {"array_count", 4}, {"simd_count", 32}, {"simd_per_cu", 4}}) {
    (*gpu.mutable_properties())[name] = value;
  }
  return gpu;
}

void CheckGroups(const v1::CounterPlan& plan) {
  for (const v1::CounterGroup& group : plan.groups()) {
    std::map<std::string, uint32_t> taken;
    for (const uint32_t index : group.counters()) {
      const v1::CounterDefinition& counter = plan.definitions(static_cast<int>(index));
      taken[counter.block()] += counter.accumulation() == 0 ? 1 : 2;
      Check(taken[counter.block()] <= counters::FindBlock(counter.block())->counters);
    }
  }
}

}  // namespace

std::vector<std::string> Seeds() {
  return {Joined({"100 * B / (C + -1.5e3) - CU_NUM", "reduce(TCC_HIT, avr, [DIMENSION_XCC, WGP])",
                  "select(TCC_MISS, [DIMENSION_INSTANCE=[3], DIMENSION_XCC=[1]])"}),
          Joined({"reduce(accumulate(SQ_LEVEL_WAVES, HIGH_RES), max) / GRBM_COUNT", "FLOPS + A"})};
}

void Run(std::string_view input) {
  static const counters::Catalog catalog = *counters::Catalog::BuiltIn("gfx942");
  v1::CounterRequest request;
  for (const std::string_view formula : Parts(input)) {
    const absl::Status parsed = counters::ParseFormula(formula).status();
    Check(parsed.ok() || absl::IsInvalidArgument(parsed));
    if (!parsed.ok() || request.names_size() == 3) return;
    request.add_names(std::string(1, static_cast<char>('A' + request.names_size())));
    v1::CounterDefinition& metric = *request.add_definitions();
    metric.set_name(*request.names().rbegin());
    metric.set_formula(std::string(formula));
  }
  const absl::StatusOr<v1::CounterPlan> plan = counters::MakePlan(catalog, SmallGpu(), request);
  if (!plan.ok()) {
    const std::string message = MessageOf(plan.status());
    return Check(absl::IsInvalidArgument(plan.status()) && ValidUtf8(message) == message);
  }
  CheckGroups(*plan);
  const absl::StatusOr<counters::Evaluator> evaluator = counters::Evaluator::Create(*plan);
  Check(evaluator.status());
  const std::vector<double> values(4096, 3);
  for (const std::string& name : plan->names()) {
    const uint32_t metric = evaluator->IndexOf(name).value();
    for (const uint32_t counter : evaluator->InputsOf(metric))
      Check(!evaluator->MixesPasses(counter));
    const std::optional<double> value = evaluator->Evaluate(metric, [&](uint32_t counter) {
      return std::span(values).first(
          counters::ValueCount(plan->definitions(static_cast<int>(counter))));
    });
    Check(!value || std::isfinite(*value));
  }
}

}  // namespace rocprofd::fuzzing

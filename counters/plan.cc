#include "counters/plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "counters/blocks.h"
#include "counters/metrics.h"
#include "counters/packing.h"

namespace rocprofd::counters {
namespace {

constexpr size_t kMaxRequestBytes = 256 << 10;

absl::Status TooMany() {
  return absl::InvalidArgumentError(
      fmt::format("these are too many counters: a session has up to {} groups and {} names",
                  kMaxGroups, kMaxDefinitions));
}

// Collects in a plan the definitions that some names need.
class DefinitionCollector {
 public:
  DefinitionCollector(const Catalog& catalog, const v1::Gpu& gpu) : catalog_(catalog), gpu_(gpu) {
    plan_.set_architecture(catalog.architecture());
  }

  // Adds the names to the plan, and returns the indices of their definitions.
  template <typename Names>
  absl::StatusOr<std::vector<uint32_t>> Request(const Names& names) {
    std::vector<uint32_t> indices;
    for (const std::string_view name : names) {
      if (++requested_ > kMaxDefinitions) return TooMany();
      ASSIGN_OR_RETURN(v1::CounterDefinition definition, catalog_.Find(name));
      if (definition.name().starts_with("SQ_ACCUM_PREV")) {
        ASSIGN_OR_RETURN(definition, Accumulated(definition.name(), indices));
      }
      if (std::ranges::count(plan_.names(), definition.name()) == 0)
        plan_.add_names(definition.name());
      ASSIGN_OR_RETURN(indices.emplace_back(), Add(definition, 0));
    }
    return indices;
  }

  v1::CounterPlan& plan() { return plan_; }

 private:
  // SQ_ACCUM_PREV and SQ_ACCUM_PREV_HIRES add up whatever the counter before them counts. Packing
  // could separate them from that counter, so each becomes an accumulate() that names it.
  absl::StatusOr<v1::CounterDefinition> Accumulated(const std::string& accumulator,
                                                    const std::vector<uint32_t>& before) const {
    const std::optional<v1::CounterDefinition> counter =
        before.empty() ? std::nullopt
                       : catalog_.FindExactly(
                             fmt::format("accumulate({},{}_RES)",
                                         plan_.definitions(static_cast<int>(before.back())).name(),
                                         accumulator.ends_with("HIRES") ? "HIGH" : "LOW"));
    if (counter) return *counter;
    return absl::InvalidArgumentError(accumulator + " must follow a raw counter of the block SQ");
  }

  absl::StatusOr<uint32_t> Add(const v1::CounterDefinition& definition, int depth) {
    const auto [entry, is_new] = indices_.try_emplace(definition.name(), indices_.size());
    if (!is_new) return entry->second;
    if (plan_.definitions_size() == kMaxDefinitions || depth > kMaxDepth) return TooMany();
    v1::CounterDefinition& added = *plan_.add_definitions() = definition;
    if (IsRaw(definition)) {
      for (const auto& dimension : DimensionsOf(*FindBlock(definition.block()), gpu_))
        *added.add_dimensions() = dimension;
      return entry->second;
    }
    ASSIGN_OR_RETURN(const Formula formula, ParseFormula(definition.formula()));
    for (const Step& step : formula) {
      if (step.operation != Step::Operation::kName || indices_.contains(step.name)) continue;
      RETURN_IF_ERROR(WithContext(AddPart(step.name, depth + 1), definition.name()));
    }
    return entry->second;
  }

  absl::Status AddPart(const std::string& name, int depth) {
    if (const auto part = catalog_.FindExactly(name)) return Add(*part, depth).status();
    if (gpu_.properties().contains(name)) {
      (*plan_.mutable_constants())[name] = static_cast<double>(PropertyOf(gpu_, name));
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const v1::CounterDefinition meant, catalog_.Find(name));
    return absl::InvalidArgumentError(
        fmt::format("case matters in a formula, so write {} as {}", name, meant.name()));
  }

  const Catalog& catalog_;
  const v1::Gpu& gpu_;
  v1::CounterPlan plan_;
  std::map<std::string, uint32_t> indices_;
  int requested_ = 0;
};

}  // namespace

absl::StatusOr<v1::CounterPlan> MakePlan(const Catalog& catalog, const v1::Gpu& gpu,
                                         const v1::CounterRequest& request_untrusted) {
  const v1::CounterRequest& request = request_untrusted;
  if (request.ByteSizeLong() > kMaxRequestBytes || request.groups_size() > kMaxGroups)
    return TooMany();
  Catalog extended = catalog;
  for (const v1::CounterDefinition& own : request.definitions())
    RETURN_IF_ERROR(extended.Define(own));

  DefinitionCollector collector(extended, gpu);
  std::vector<std::vector<uint32_t>> apart;
  for (const v1::CounterNames& group : request.groups()) {
    ASSIGN_OR_RETURN(apart.emplace_back(), collector.Request(group.names()));
  }
  ASSIGN_OR_RETURN(std::vector<uint32_t> anywhere, collector.Request(request.names()));
  if (request.roofline()) {
    ASSIGN_OR_RETURN(const std::vector<uint32_t> more, collector.Request(kRooflineNames));
    anywhere.insert(anywhere.end(), more.begin(), more.end());
  }

  v1::CounterPlan& plan = collector.plan();
  ASSIGN_OR_RETURN(const Evaluator evaluator, Evaluator::Create(plan));
  Packer packer(evaluator);
  for (const std::vector<uint32_t>& group : apart) packer.AddApart(group);
  packer.AddAnywhere(anywhere);
  if (packer.groups().size() > kMaxGroups) return TooMany();
  if (packer.groups().empty()) {
    return absl::InvalidArgumentError(
        "no hardware counter is asked for; `rocprofctl counters` lists them");
  }
  for (const Packer::Counters& group : packer.groups())
    plan.add_groups()->mutable_counters()->Assign(group.begin(), group.end());
  return std::move(plan);
}

std::vector<v1::CounterDefinition> ListDefinitions(const Catalog& catalog, const v1::Gpu& gpu) {
  std::vector<v1::CounterDefinition> definitions;
  for (const auto& [name, definition] : catalog.definitions()) {
    DefinitionCollector collector(catalog, gpu);
    if (collector.Request(std::span(&name, 1)).ok() && Evaluator::Create(collector.plan()).ok())
      definitions.push_back(collector.plan().definitions(0));
  }
  return definitions;
}

}  // namespace rocprofd::counters

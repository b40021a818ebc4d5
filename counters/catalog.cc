#include "counters/catalog.h"

#include <absl/strings/match.h>
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "base/spelling.h"
#include "base/text.h"
#include "counters/blocks.h"
#include "counters/formula.h"
#include "counters/metrics.h"
#include "counters/raw_counters.h"

namespace rocprofd::counters {
namespace {

constexpr std::string_view kSuffixes[] = {"_sum", "_avr", "_min", "_max"};
constexpr size_t kMaxDescriptionBytes = 1024;

// Returns the suffix that names a reduction, in lower case, or "".
std::string_view SuffixOf(std::string_view name) {
  for (const std::string_view suffix : kSuffixes) {
    if (absl::EndsWithIgnoreCase(ToAbsl(name), ToAbsl(suffix))) return suffix;
  }
  return {};
}

absl::Status CheckCounter(const v1::CounterDefinition& counter) {
  const Block* block = FindBlock(counter.block());
  if (block == nullptr) {
    return absl::InvalidArgumentError(
        fmt::format("it has no formula, and '{:.16}' is not a block that can be counted",
                    Printable(counter.block().substr(0, kMaxNameBytes))));
  }
  if (counter.event() <= block->last_event) return absl::OkStatus();
  return absl::InvalidArgumentError(
      fmt::format("the events of {} end at {}", block->name, block->last_event));
}

}  // namespace

absl::StatusOr<Catalog> Catalog::BuiltIn(std::string_view architecture) {
  if (!HasCounters(architecture)) {
    return absl::InvalidArgumentError(
        fmt::format("hardware counters need one of {}, and this GPU is {}",
                    fmt::join(kArchitectures, ", "), Printable(architecture)));
  }
  Catalog catalog;
  catalog.architecture_ = architecture;
  for (const auto list : {RawCounters, DerivedMetrics}) {
    for (const v1::CounterDefinition& definition : list(architecture))
      catalog.definitions_[definition.name()] = definition;
  }
  return catalog;
}

absl::Status Catalog::AddRocmDefinitions(const std::string& yaml) {
  ASSIGN_OR_RETURN(std::vector<v1::CounterDefinition> theirs, ParseDefinitions(yaml));
  // Raw counters come first, so that FindExactly() derives a metric such as X_sum, which then needs
  // no entry.
  std::ranges::stable_partition(theirs, IsRaw);
  for (v1::CounterDefinition& definition : theirs) {
    // A later release may have a block that we do not know, which is no reason to refuse the rest.
    if (!FindExactly(definition.name())) Define(std::move(definition)).IgnoreError();
  }
  return absl::OkStatus();
}

absl::Status Catalog::Define(v1::CounterDefinition definition_untrusted) {
  if (!Applies(definition_untrusted)) return absl::OkStatus();
  const std::string& name = definition_untrusted.name();
  if (!IsIdentifier(name)) {
    return absl::InvalidArgumentError(
        fmt::format("'{}' cannot name a counter; use up to {} letters, digits and underscores",
                    Printable(name.substr(0, kMaxNameBytes)), kMaxNameBytes));
  }
  v1::CounterDefinition definition;
  definition.set_name(name);
  definition.set_description(
      ValidUtf8(definition_untrusted.description().substr(0, kMaxDescriptionBytes)));
  if (IsRaw(definition_untrusted)) {
    RETURN_IF_ERROR(WithContext(CheckCounter(definition_untrusted), name));
    definition.set_block(definition_untrusted.block());
    definition.set_event(definition_untrusted.event());
  } else {
    RETURN_IF_ERROR(WithContext(ParseFormula(definition_untrusted.formula()).status(), name));
    definition.set_formula(std::move(*definition_untrusted.mutable_formula()));
  }
  definitions_[name] = std::move(definition);
  return absl::OkStatus();
}

bool Catalog::Applies(const v1::CounterDefinition& definition) const {
  return definition.architectures().empty() ||
         std::ranges::count(definition.architectures(), architecture_) != 0;
}

const v1::CounterDefinition* Catalog::FindRaw(std::string_view name) const {
  const auto found = definitions_.find(name);
  return found != definitions_.end() && IsRaw(found->second) ? &found->second : nullptr;
}

std::optional<v1::CounterDefinition> Catalog::FindExactly(std::string_view name) const {
  if (const auto found = definitions_.find(name); found != definitions_.end()) return found->second;
  v1::CounterDefinition made;
  if (const auto parts = SplitAccumulation(name)) {
    const v1::CounterDefinition* level = FindRaw(parts->first);
    if (level == nullptr || level->block() != "SQ") return std::nullopt;
    made = *level;
    made.set_accumulation(parts->second);
  } else {
    const std::string_view suffix = SuffixOf(name);
    const v1::CounterDefinition* counter = FindRaw(name.substr(0, name.size() - suffix.size()));
    if (counter == nullptr || !name.ends_with(suffix)) return std::nullopt;
    made.set_description(counter->description());
    made.set_formula(fmt::format("reduce({},{})", counter->name(), suffix.substr(1)));
  }
  made.set_name(std::string(name));
  return made;
}

absl::StatusOr<v1::CounterDefinition> Catalog::Find(std::string_view name_untrusted) const {
  const std::string_view name = name_untrusted.substr(0, kMaxNameBytes + 1);
  if (std::optional<v1::CounterDefinition> exact = FindExactly(name)) return *std::move(exact);
  if (SplitAccumulation(name)) {
    return absl::InvalidArgumentError(Printable(name) + " needs a raw counter of the block SQ");
  }
  const std::string suffix(SuffixOf(name));
  std::vector<std::string> names, alike;
  for (const auto& [known, definition] : definitions_) {
    names.push_back(IsRaw(definition) ? known + suffix : known);
    if (absl::EqualsIgnoreCase(names.back(), ToAbsl(name))) alike.push_back(names.back());
  }
  if (alike.size() == 1) return *FindExactly(alike.front());
  if (alike.empty()) alike.push_back(NearestName(name, names));

  std::string message = fmt::format("{} has no counter '{}'", architecture_, Printable(name));
  for (const std::string_view other : kArchitectures) {
    if (other == architecture_ || !BuiltIn(other)->FindExactly(name)) continue;
    message += fmt::format(", though {} has", other);
    break;
  }
  return absl::InvalidArgumentError(
      alike.front().empty()
          ? message + "; `rocprofctl counters` lists them"
          : fmt::format("{}; did you mean {}?", message, fmt::join(alike, " or ")));
}

}  // namespace rocprofd::counters

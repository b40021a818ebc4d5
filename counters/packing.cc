#include "counters/packing.h"

#include <algorithm>
#include <map>

#include "counters/blocks.h"

namespace rocprofd::counters {

// Places the largest unit first, and each unit in the group that it enlarges least.
void Packer::Add(std::span<const uint32_t> definitions, size_t first_group) {
  std::set<uint32_t> seen;
  std::vector<Counters> units;
  for (const uint32_t definition : definitions) Split(definition, seen, units);
  std::ranges::stable_sort(units, std::greater(), &Counters::size);
  for (const Counters& unit : units) {
    if (unit.empty() || groups_.size() > kMaxGroups) return;
    Counters* best = nullptr;
    Counters best_joined;
    for (Counters& group : std::span(groups_).subspan(first_group)) {
      Counters joined;
      std::ranges::set_union(group, unit, std::back_inserter(joined));
      const bool is_better =
          best == nullptr || joined.size() - group.size() < best_joined.size() - best->size();
      if (!is_better || !Fits(joined)) continue;
      best = &group;
      best_joined = std::move(joined);
    }
    if (best != nullptr) {
      *best = std::move(best_joined);
    } else {
      groups_.push_back(unit);
    }
  }
}

// A unit is a set of counters that must be counted in one pass. A metric that is too large for one
// pass is split into the units of its parts.
void Packer::Split(uint32_t definition, std::set<uint32_t>& seen,
                   std::vector<Counters>& units) const {
  if (!seen.insert(definition).second) return;
  if (Fits(evaluator_.InputsOf(definition)))
    return units.push_back(evaluator_.InputsOf(definition));
  for (const uint32_t part : evaluator_.PartsOf(definition)) Split(part, seen, units);
}

bool Packer::Fits(const Counters& counters) const {
  std::map<const Block*, uint32_t> taken;
  return std::ranges::all_of(counters, [&](uint32_t index) {
    const v1::CounterDefinition& counter = evaluator_.DefinitionAt(index);
    const Block* block = FindBlock(counter.block());
    taken[block] += counter.accumulation() == v1::CounterDefinition::ACCUMULATION_NONE ? 1 : 2;
    return taken[block] <= block->counters;
  });
}

}  // namespace rocprofd::counters

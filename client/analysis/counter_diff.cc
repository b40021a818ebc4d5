#include "client/analysis/counter_diff.h"

#include <algorithm>

namespace rocprofd::analysis {
namespace {

CountsChange Compare(const KernelCounts& before, const KernelCounts& after) {
  CountsChange change{&before, &after};
  auto add = [&](CountsChange::Figure figure, const Measure& old, const Measure& fresh) {
    if (!old.value || !fresh.value) return;
    figure.before = *old.value;
    figure.after = *fresh.value;
    figure.mixes_passes = old.mixes_passes || fresh.mixes_passes;
    change.figures.push_back(figure);
  };
  if (before.roofline && after.roofline) {
    for (const RooflineFigure& figure : kRooflineFigures) {
      add({figure.key, figure.words, figure.unit}, *before.roofline.*figure.measure,
          *after.roofline.*figure.measure);
    }
  }
  for (const NamedMeasure& fresh : after.values) {
    const auto old = std::ranges::find(before.values, fresh.name, &NamedMeasure::name);
    if (old == before.values.end()) continue;
    // The roofline's figures are rates, which do not tell less work from slower work.
    const bool is_work = fresh.name == "FLOPS" || fresh.name == "HBM_BYTES";
    if (is_work || fresh.was_asked_for || old->was_asked_for)
      add({fresh.name, fresh.name, ""}, *old, fresh);
  }
  return change;
}

}  // namespace

std::vector<CountsChange> CompareCounts(const CounterReport& before, const CounterReport& after,
                                        const std::map<std::string_view, std::string_view>& names) {
  std::map<std::string_view, std::vector<const KernelCounts*>> unpaired;
  for (const KernelCounts& kernel : before.kernels) unpaired[kernel.name].push_back(&kernel);
  std::vector<const KernelCounts*> partners(after.kernels.size());
  for (const bool needs_shape : {true, false}) {
    for (size_t i = 0; i < partners.size(); ++i) {
      if (partners[i] != nullptr) continue;
      const KernelCounts& kernel = after.kernels[i];
      const auto name = names.find(kernel.name);
      auto& candidates =
          unpaired[name == names.end() ? std::string_view(kernel.name) : name->second];
      const auto partner = std::ranges::find_if(candidates, [&](const KernelCounts* old) {
        return !needs_shape || (old->grid == kernel.grid && old->workgroup == kernel.workgroup);
      });
      if (partner == candidates.end()) continue;
      partners[i] = *partner;
      candidates.erase(partner);
    }
  }
  std::vector<CountsChange> changes;
  for (size_t i = 0; i < partners.size(); ++i) {
    if (partners[i] != nullptr) changes.push_back(Compare(*partners[i], after.kernels[i]));
  }
  return changes;
}

}  // namespace rocprofd::analysis

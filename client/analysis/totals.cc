#include "client/analysis/totals.h"

#include <algorithm>

namespace rocprofd::analysis {

std::vector<Total> Totals::Finish(const NameTable& names) && {
  std::vector<Total> totals;
  for (NameId name = 0; name < totals_.size(); ++name) {
    if (totals_[name]) totals.emplace_back(std::move(*totals_[name])).name = names[name];
  }
  std::ranges::sort(totals, [](const Total& a, const Total& b) {
    if (a.durations.total() == b.durations.total()) return a.name < b.name;
    return a.durations.total() > b.durations.total();
  });
  return totals;
}

Moments Sum(const std::vector<Total>& totals) {
  Moments sum;
  for (const Total& total : totals) sum.Merge(total.durations.moments());
  return sum;
}

std::vector<FamilyTotal> SumByFamily(const std::vector<Total>& kernels) {
  std::vector<FamilyTotal> families;
  for (const Total& kernel : kernels) {
    auto total = std::ranges::find(families, kernel.family, &FamilyTotal::family);
    if (total == families.end()) total = families.insert(total, {kernel.family});
    ++total->kernels;
    total->calls += kernel.durations.count();
    total->ns += kernel.durations.total();
    total->steady_ns += kernel.steady_ns;
  }
  std::ranges::stable_sort(families, std::greater(), &FamilyTotal::ns);
  return families;
}

}  // namespace rocprofd::analysis

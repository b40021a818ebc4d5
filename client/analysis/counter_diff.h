// Compares the hardware counts of two captures, kernel by kernel.
#pragma once

#include <string_view>
#include <vector>

#include "client/analysis/counter_report.h"

namespace rocprofd::analysis {

// One kernel's counts in two captures. It points into their reports.
struct CountsChange {
  // A figure for which both captures have a value.
  struct Figure {
    std::string_view key;  // A name, or a key of kRooflineFigures.
    std::string_view words;
    std::string_view unit;
    double before, after;
    bool mixes_passes;
  };

  const KernelCounts* before;
  const KernelCounts* after;
  std::vector<Figure> figures;
};

// `names` pairs each later kernel's name with its earlier one. Equal shapes are compared with each
// other, and the rest in the order of their times, since tuning a kernel often changes its shape.
std::vector<CountsChange> CompareCounts(const CounterReport& before, const CounterReport& after,
                                        const std::map<std::string_view, std::string_view>& names);

}  // namespace rocprofd::analysis

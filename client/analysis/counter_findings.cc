#include "client/analysis/counter_findings.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "client/analysis/counter_tables.h"

namespace rocprofd::analysis {
namespace {

constexpr size_t kMaxFindings = 3;
constexpr size_t kFindingNameWidth = 56;

std::string ExplainBound(const Roofline& roofline, const Peaks& peaks) {
  const std::string share = WholePercent(roofline.bound_share);
  const std::string flops =
      roofline.flops.value > 0 ? ", at " + FormatMeasure(roofline.flops, "FLOP/s") : "";
  switch (roofline.bound) {
    case Bound::kHbm:
      return fmt::format("bandwidth-bound: it moves {} to and from HBM, {} of the peak",
                         FormatMeasure(roofline.hbm_bytes, "B/s"), share);
    case Bound::kL2:
      return fmt::format("bandwidth-bound in L2, at {} of that cache's peak", share);
    case Bound::kL1:
      return fmt::format("bandwidth-bound in L1, at {} of that cache's peak", share);
    case Bound::kLds:
      return fmt::format(
          "bandwidth-bound in LDS, which is {} busy and loses {} of that to conflicts", share,
          WholePercent(roofline.lds_conflicts.value.value_or(0)));
    case Bound::kVector:
      return fmt::format("compute-bound: the vector ALUs are {} busy{}", share, flops);
    case Bound::kMatrix:
      return fmt::format("compute-bound: the matrix units are {} busy{}", share, flops);
    case Bound::kLaunchSize:
      return fmt::format("too small a launch: {} for {:.0f} CUs",
                         Counted(std::llround(roofline.waves), "wave"), peaks.compute_units);
    case Bound::kLatency:
    case Bound::kUnknown:
      break;
  }
  return fmt::format("latency-bound: no unit is above {} of its peak, with an occupancy of {}",
                     WholePercent(std::ceil(100 * roofline.bound_share) / 100),
                     WholePercent(roofline.occupancy.value.value_or(0)));
}

}  // namespace

void AddRooflineFindings(const Report& report, std::vector<Finding>& findings) {
  const size_t before = findings.size();
  for (const KernelCounts& kernel : report.counts.kernels) {
    if (findings.size() == before + kMaxFindings) break;
    if (!kernel.roofline || kernel.roofline->bound == Bound::kUnknown) continue;
    const bool has_others =
        std::ranges::count(report.counts.kernels, kernel.name, &KernelCounts::name) > 1;
    findings.push_back(
        {"kernel_roofline",
         fmt::format("{}{} is {}.", report.labels.Of(kernel.name, kFindingNameWidth),
                     has_others ? " with a grid of " + FormatExtents(kernel.grid) : "",
                     ExplainBound(*kernel.roofline, report.counts.models[kernel.model].peaks)),
         kernel.name, kernel.roofline->bound_share});
  }
}

}  // namespace rocprofd::analysis

#include "client/analysis/shape_totals.h"

#include <algorithm>

namespace rocprofd::analysis {

void ShapeTotals::Add(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name) {
  const rocprofd_kernel_symbol_t& symbol = process.catalog->KernelOf(dispatch.kernel_id).symbol();
  LaunchShape shape = LaunchShape::Of(dispatch);
  shape.sgprs = symbol.sgprs;
  shape.vgprs = symbol.vgprs;
  shape.accum_vgprs = symbol.accum_vgprs;
  const v1::Gpu& model = ModelOf(process, dispatch.gpu_id);

  auto index = indices_.find(std::tuple(name, &model, shape));
  if (index == indices_.end() && totals_.size() < kMaxShapes) {
    index = indices_.emplace(std::tuple(name, &model, shape), totals_.size()).first;
    totals_.push_back({name, shape, OccupancyOf(shape, model)});
  } else if (index == indices_.end()) {
    index = indices_.try_emplace({name, nullptr, LaunchShape{}}, totals_.size()).first;
    if (index->second == totals_.size()) totals_.push_back({name});
  }
  totals_[index->second].durations.Add(DurationOf(dispatch.work.record));
}

const v1::Gpu& ShapeTotals::ModelOf(const Process& process, uint32_t gpu_id) {
  if (const auto known = models_.find(gpu_id); known != models_.end()) return *known->second;
  const v1::Gpu* model = &view_.GpuOf(process, gpu_id);
  for (const auto& [other_id, other] : models_) {
    if (other->architecture() == model->architecture() &&
        other->compute_units() == model->compute_units()) {
      model = other;
    }
  }
  return *(models_[gpu_id] = model);
}

std::vector<ShapeTotal> ShapeTotals::Finish() && {
  std::ranges::stable_sort(totals_, std::greater(),
                           [](const ShapeTotal& total) { return total.durations.total(); });
  return std::move(totals_);
}

}  // namespace rocprofd::analysis

// Adds up each kernel's launch shapes apart. The report's builder owns one, on its own thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <tuple>
#include <vector>

#include "client/analysis/capture_view.h"
#include "client/analysis/distribution.h"
#include "client/analysis/occupancy.h"

namespace rocprofd::analysis {

struct ShapeTotal {
  NameId kernel;
  // The shape is absent in the row that holds all of a kernel's shapes that came after kMaxShapes.
  std::optional<LaunchShape> shape;
  std::optional<Occupancy> occupancy;
  Distribution durations;
};

class ShapeTotals {
 public:
  // The shapes are limited, since a program's grid may grow with every token.
  static constexpr size_t kMaxShapes = 20'000;

  explicit ShapeTotals(CaptureView& view) : view_(view) {}

  // Takes timed dispatches with their details.
  void Add(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name);

  // Returns the totals, the longest first.
  std::vector<ShapeTotal> Finish() &&;

 private:
  const v1::Gpu& ModelOf(const Process& process, uint32_t gpu_id);

  CaptureView& view_;
  std::vector<ShapeTotal> totals_;
  // Indices into `totals_`, by kernel, model of GPU and shape. The row of the other shapes has no
  // model.
  absl::flat_hash_map<std::tuple<NameId, const v1::Gpu*, LaunchShape>, size_t> indices_;
  // Maps each gpu_id to the first GPU of the same model.
  absl::flat_hash_map<uint32_t, const v1::Gpu*> models_;
};

}  // namespace rocprofd::analysis

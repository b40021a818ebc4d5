// What a capture's hardware counts have to say: for each kernel and shape, and for each GPU over
// time. It is part of a Report.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "client/analysis/roofline.h"

namespace rocprofd::analysis {

// A name that a session asked for, or that the roofline added.
struct NamedMeasure : Measure {
  std::string name;
  bool was_asked_for;  // Whether the user named it.
};

// GPUs with equal peaks are one model.
struct GpuModel {
  const v1::Gpu* gpu;  // The first GPU of the model.
  Peaks peaks;
};

// The dispatches of one kernel with one shape, on one model of GPU.
struct KernelCounts {
  std::string name;
  std::array<uint32_t, 3> grid, workgroup;
  size_t model;  // An index into CounterReport::models.
  uint64_t dispatches = 0;
  std::optional<double> mean_ns;
  size_t groups;  // How many groups its plan has.
  bool has_every_group;
  std::vector<NamedMeasure> values;  // The means for one dispatch.
  std::optional<Roofline> roofline;
};

// One counter or metric on one GPU. If it is a total, its values are per second.
struct CounterSeries : NamedMeasure {
  bool is_total;
  double min, max;
  // The bins are equal parts of CounterReport::time. A bin is empty if nothing was counted in it.
  std::vector<std::optional<double>> bins;
};

struct GpuCounts {
  const v1::Gpu* gpu;
  size_t model;
  uint64_t intervals = 0;
  uint64_t counted_ns = 0;
  std::vector<CounterSeries> series;
  std::optional<Roofline> roofline;  // The roofline includes idle time, so its bound means nothing.
};

struct CounterReport {
  // A grid may grow with every token, and each shape holds some thousand sums.
  static constexpr size_t kMaxShapes = 4000;
  static constexpr size_t kBins = 120;

  bool empty() const { return kernels.empty() && gpus.empty() && left_out.empty(); }

  std::vector<GpuModel> models;
  std::vector<KernelCounts> kernels;  // Sorted by total time, the longest first.
  std::vector<GpuCounts> gpus;
  TimeSpan time;
  // How many passes the report leaves out, by CountedPass::StatusName(), "too_many_shapes" or
  // "unplanned".
  std::map<std::string_view, uint64_t> left_out;
};

// If `only` is set, the report has that process's kernels and no whole GPUs.
absl::StatusOr<CounterReport> ReportCounters(CaptureView& view, const Process* only = nullptr);

}  // namespace rocprofd::analysis

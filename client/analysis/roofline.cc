#include "client/analysis/roofline.h"

#include <algorithm>
#include <cmath>

#include "counters/blocks.h"

namespace rocprofd::analysis {
namespace {

using counters::PropertyOf;

constexpr double kSimdsPerCu = 4;
constexpr double kWavesPerCu = 32;
// What one CU, and one channel of L2, can do in a cycle.
constexpr double kVectorFlops = 128;
constexpr double kL2Bytes = 128;

struct Model {
  std::string_view architecture;
  // The matrix FLOPs by type, and the L1 bytes, of one CU in a cycle.
  double f64, f32, f16, f8, f6f4, l1_bytes;
  double l2_channels;  // In an XCC.
  double transfers;    // Of the memory, in a cycle of the clock that the driver gives.
  double hbm_bytes;    // In a second, where the driver does not describe the memory.
};

constexpr Model kModels[] = {
    {"gfx90a", 256, 256, 1024, 0, 0, 64, 32, 2, 1638.4e9},
    {"gfx942", 256, 256, 2048, 4096, 0, 128, 16, 4, 5324.8e9},
    {"gfx950", 128, 256, 4096, 8192, 16384, 128, 16, 4, 8000e9},
};

// Counts the partitions that share a device's memory. Their PCI addresses differ only in the
// function.
double PartitionsOf(const v1::Gpu& gpu, const v1::Node& node) {
  auto device = [](const v1::Gpu& one) {
    return one.hostname() + " " + one.pci_address().substr(0, one.pci_address().rfind('.'));
  };
  if (gpu.pci_address().empty()) return 1;
  return std::max<double>(std::ranges::count(node.gpus(), device(gpu), device), 1);
}

template <typename Function>
Measure Join(const Measure& a, const Measure& b, Function function) {
  Measure joined{.mixes_passes = a.mixes_passes || b.mixes_passes};
  if (a.value && b.value && std::isfinite(function(*a.value, *b.value)))
    joined.value = function(*a.value, *b.value);
  return joined;
}

Measure Over(const Measure& a, const Measure& b) {
  return Join(a, b, [](double x, double y) { return y > 0 ? x / y : NAN; });
}

Measure Over(const Measure& a, double b) { return Over(a, Measure{b}); }

Measure Higher(const Measure& a, const Measure& b) {
  return Join(a, b, [](double x, double y) { return std::max(x, y); });
}

// Passes differ a little, so a percentage that mixes them can leave its range.
Measure ShareOf(const Measure& percent) {
  return Join(percent, {100}, [](double x, double all) { return std::clamp(x / all, 0.0, 1.0); });
}

// Each type has a peak of its own, so it is their times that add up.
Measure MatrixFlopsShare(const CounterMeans& means, double seconds, const Peaks& peaks,
                         std::string& main_type) {
  Measure sum{0, means.Of("FLOPS_MFMA").mixes_passes};
  double most = 0;
  for (const auto& [type, peak] : peaks.matrix_flops) {
    const Measure share = Over(means.Of("FLOPS_MFMA_" + type), peak * seconds);
    sum = Join(sum, share, std::plus());
    if (share.value.value_or(0) <= most) continue;
    most = *share.value;
    main_type = type;
  }
  return sum;
}

void FindBound(Roofline& roofline, const Peaks& peaks) {
  const std::pair<Bound, const Measure*> shares[] = {
      {Bound::kHbm, &roofline.hbm_share},       {Bound::kMatrix, &roofline.matrix_share},
      {Bound::kVector, &roofline.vector_share}, {Bound::kLds, &roofline.lds_share},
      {Bound::kL2, &roofline.l2_share},         {Bound::kL1, &roofline.l1_share}};
  if (!std::ranges::all_of(shares, [](const auto& one) { return one.second->value.has_value(); }))
    return;
  const auto* highest =
      std::ranges::max_element(shares, {}, [](const auto& one) { return *one.second->value; });
  roofline.bound_share = *highest->second->value;
  const bool leaves_simds_empty =
      roofline.waves > 0 && roofline.waves < kSimdsPerCu * peaks.compute_units;
  roofline.bound = roofline.bound_share >= Roofline::kNearPeak ? highest->first
                   : leaves_simds_empty                        ? Bound::kLaunchSize
                                                               : Bound::kLatency;
}

}  // namespace

Peaks Peaks::Of(const v1::Gpu& gpu, const v1::Node& node) {
  const Model* model = std::ranges::find(kModels, gpu.architecture(), &Model::architecture);
  if (model == std::end(kModels)) return {};
  auto property = [&](const char* name, uint64_t otherwise = 0) {
    return static_cast<double>(PropertyOf(gpu, name, otherwise));
  };
  Peaks peaks{.cycles = 1e6 * property("max_engine_clk_fcompute"),
              .compute_units = static_cast<double>(gpu.compute_units())};
  const double cu_cycles = peaks.cycles * peaks.compute_units;
  peaks.vector_flops = kVectorFlops * cu_cycles;
  for (const auto& [type, flops] : {std::pair("F64", model->f64),
                                    {"F32", model->f32},
                                    {"F16", model->f16},
                                    {"BF16", model->f16},
                                    {"F8", model->f8},
                                    {"F6F4", model->f6f4}}) {
    if (flops != 0) peaks.matrix_flops[type] = flops * cu_cycles;
  }
  peaks.l1_bytes = model->l1_bytes * cu_cycles;
  peaks.l2_bytes = kL2Bytes * model->l2_channels * property("num_xcc", 1) * peaks.cycles;
  const double described =
      property("mem_width") / 8 * 1e6 * property("mem_clk_max") * model->transfers;
  peaks.hbm_bytes = (described > 0 ? described : model->hbm_bytes) / PartitionsOf(gpu, node);
  return peaks;
}

BoundNames NamesOf(Bound bound) {
  constexpr BoundNames kNames[] = {{"unknown", "unknown"},
                                   {"hbm_bandwidth", "HBM bandwidth"},
                                   {"l2_bandwidth", "L2 bandwidth"},
                                   {"l1_bandwidth", "L1 bandwidth"},
                                   {"lds_bandwidth", "LDS bandwidth"},
                                   {"vector_compute", "vector compute"},
                                   {"matrix_compute", "matrix compute"},
                                   {"launch_size", "launch size"},
                                   {"latency", "latency"}};
  return kNames[static_cast<size_t>(bound)];
}

std::optional<Roofline> Roofline::Of(const CounterMeans& means, double seconds,
                                     const Peaks& peaks) {
  const counters::Evaluator& evaluator = means.evaluator();
  if (!evaluator.IndexOf("FLOPS") || !evaluator.IndexOf("HBM_BYTES")) return std::nullopt;
  const double cu_cycles = peaks.cycles * peaks.compute_units * seconds;
  Roofline roofline;
  roofline.flops = Over(means.Of("FLOPS"), seconds);
  roofline.hbm_bytes = Over(means.Of("HBM_BYTES"), seconds);
  roofline.hbm_share = Over(roofline.hbm_bytes, peaks.hbm_bytes);
  roofline.intensity = Over(means.Of("FLOPS"), means.Of("HBM_BYTES"));
  // The vector and the matrix units work side by side.
  const Measure vector = Over(means.Of("FLOPS_VALU"), peaks.vector_flops * seconds);
  const Measure matrix = MatrixFlopsShare(means, seconds, peaks, roofline.matrix_type);
  roofline.flops_share = Higher(vector, matrix);
  roofline.vector_share = Higher(vector, Over(means.Of("SQ_ACTIVE_INST_VALU"), cu_cycles));
  roofline.matrix_share =
      Higher(matrix, Over(means.Of("SQ_VALU_MFMA_BUSY_CYCLES"), kSimdsPerCu * cu_cycles));
  roofline.lds_share = Over(means.Of("SQ_LDS_IDX_ACTIVE"), cu_cycles);
  roofline.l1_share = Over(means.Of("L1_BYTES"), peaks.l1_bytes * seconds);
  roofline.l2_share = Over(means.Of("L2_BYTES"), peaks.l2_bytes * seconds);

  roofline.l1_hit_rate = ShareOf(means.Of("L1CacheHit"));
  roofline.l2_hit_rate = ShareOf(means.Of("L2CacheHit"));
  roofline.lds_conflicts = ShareOf(means.Of("LDS_CONFLICT_PERCENT"));
  // The counted cycles are too many for a short kernel, since counting begins before it does, and
  // the cycles of the highest clock are too many for a throttled one.
  roofline.occupancy = ShareOf(means.Of("OccupancyPercent"));
  const Measure by_time =
      ShareOf(Over(means.Of("SQ_WAVE_CYCLES"), kWavesPerCu * cu_cycles / 4 / 100));
  if (by_time.value > roofline.occupancy.value) roofline.occupancy = by_time;
  roofline.waves = means.Of("SQ_WAVES").value.value_or(0);
  FindBound(roofline, peaks);
  return roofline;
}

}  // namespace rocprofd::analysis

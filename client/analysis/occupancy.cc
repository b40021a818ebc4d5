#include "client/analysis/occupancy.h"

#include <algorithm>
#include <cmath>

#include "counters/blocks.h"

namespace rocprofd::analysis {
namespace {

using counters::PropertyOf;

// The limits of an architecture that the driver does not publish.
struct Architecture {
  std::string_view prefix;
  double vgprs;  // For each lane of a SIMD.
  double vgpr_granule;
  bool shares_vgprs = false;  // With the accumulation registers.
  double lds_granule = 512;
};

// The first prefix that matches holds. RDNA's figures are for waves of 32, which HIP compiles for.
constexpr Architecture kArchitectures[] = {
    {"gfx90a", 512, 8, true}, {"gfx94", 512, 8, true}, {"gfx950", 512, 8, true, 1280},
    {"gfx90", 256, 4},        {"gfx101", 1024, 8},     {"gfx103", 1024, 16},
    {"gfx1100", 1536, 24},    {"gfx1101", 1536, 24},   {"gfx1151", 1536, 24},
    {"gfx11", 1024, 16},      {"gfx120", 1536, 24}};

constexpr double kSgprsPerSimd = 800;
constexpr double kBarriersPerCu = 16;

double RoundUp(double value, double granule) { return std::ceil(value / granule) * granule; }

}  // namespace

LaunchShape LaunchShape::Of(const rocprofd_dispatch_t& dispatch) {
  return {{dispatch.grid_x, dispatch.grid_y, dispatch.grid_z},
          {dispatch.workgroup_x, dispatch.workgroup_y, dispatch.workgroup_z},
          dispatch.lds_bytes,
          dispatch.scratch_bytes};
}

double LaunchShape::Workgroups() const {
  double count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    count *= std::ceil(static_cast<double>(grid[axis]) / std::max(workgroup[axis], 1U));
  }
  return count;
}

std::optional<Occupancy> OccupancyOf(const LaunchShape& shape, const v1::Gpu& gpu) {
  const Architecture* const architecture = std::ranges::find_if(
      kArchitectures,
      [&](const auto& each) { return gpu.architecture().starts_with(each.prefix); });
  // RDNA places a workgroup on a pair of CUs, which pool their SIMDs and their LDS.
  const bool is_rdna = gpu.architecture().starts_with("gfx1");
  const double cus = is_rdna ? 2 : 1;
  const double simds = cus * PropertyOf(gpu, "simd_per_cu");
  const double slots = simds * PropertyOf(gpu, "max_waves_per_simd");
  const double lds_bytes = cus * PropertyOf(gpu, "lds_size_in_kb") * 1024;
  const double items = 1.0 * shape.workgroup[0] * shape.workgroup[1] * shape.workgroup[2];
  if (architecture == std::end(kArchitectures) || shape.vgprs == 0 || items == 0 || slots == 0 ||
      lds_bytes == 0) {
    return std::nullopt;
  }

  // A workgroup is resident whole or not at all.
  const double waves = std::ceil(items / (is_rdna ? 32 : 64));
  double workgroups = std::floor(slots / waves);
  if (waves > 1) workgroups = std::min(workgroups, cus * kBarriersPerCu);
  std::string_view limit = workgroups * waves < slots ? "workgroup" : "none";
  auto apply = [&](std::string_view resource, double allowed) {
    if (std::floor(allowed) >= workgroups) return;
    workgroups = std::floor(allowed);
    limit = resource;
  };
  const double vgprs = architecture->shares_vgprs ? 1.0 * shape.vgprs + shape.accum_vgprs
                                                  : std::max(shape.vgprs, shape.accum_vgprs);
  apply(
      "vgprs",
      simds * std::floor(architecture->vgprs / RoundUp(vgprs, architecture->vgpr_granule)) / waves);
  if (shape.lds_bytes != 0) {
    apply("lds", lds_bytes / RoundUp(shape.lds_bytes, architecture->lds_granule));
  }
  if (!is_rdna && shape.sgprs != 0) {
    apply("sgprs", simds * std::floor(kSgprsPerSimd / shape.sgprs) / waves);
  }
  if (workgroups == 0) return std::nullopt;  // The kernel did run, so the model does not fit it.

  const double resident = workgroups * std::max(gpu.compute_units() / cus, 1.0);
  return Occupancy{workgroups * waves / simds, workgroups * waves / slots, limit,
                   std::min(shape.Workgroups() / resident, 1.0)};
}

}  // namespace rocprofd::analysis

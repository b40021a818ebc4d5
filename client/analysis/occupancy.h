// How many waves of a kernel a GPU can hold at once, by what each of them needs. It is arithmetic
// on the GPU's properties, and no measurement.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "capture/process_catalog.h"

namespace rocprofd::analysis {

// What a dispatch asks of the GPU.
struct LaunchShape {
  uint32_t grid[3];  // In work-items.
  uint32_t workgroup[3];
  uint32_t lds_bytes;
  uint32_t scratch_bytes;
  uint32_t sgprs = 0;
  uint32_t vgprs = 0;
  uint32_t accum_vgprs = 0;

  // Leaves the registers 0, since those are in the kernel's symbol. The dispatch must have been
  // decoded with its details.
  static LaunchShape Of(const rocprofd_dispatch_t& dispatch);

  double Workgroups() const;

  bool operator==(const LaunchShape&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const LaunchShape& shape) {
    return Hash::combine_contiguous(std::move(hash), reinterpret_cast<const char*>(&shape),
                                    sizeof shape);
  }
};

struct Occupancy {
  double waves_per_simd;
  double share;  // Of the GPU's wave slots.
  // "vgprs", "sgprs", "lds" or "workgroup", or "none" if the share is 1.
  std::string_view limit;
  // The share of the possible resident waves that the grid has. Below 1, the grid is too small to
  // fill the GPU.
  double grid_fill;
};

// Returns nothing if the architecture's registers, or the kernel's, are unknown.
std::optional<Occupancy> OccupancyOf(const LaunchShape& shape, const v1::Gpu& gpu);

}  // namespace rocprofd::analysis

// Sets counted work against what a GPU could do in the same time, and says what bounds it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "client/analysis/counter_means.h"

namespace rocprofd::analysis {

// For a second at the highest clock. They are arithmetic on the GPU's properties, and no
// measurement. One is 0 if those do not tell.
struct Peaks {
  static Peaks Of(const v1::Gpu& gpu, const v1::Node& node);

  bool operator==(const Peaks&) const = default;

  double cycles = 0;
  double compute_units = 0;
  double vector_flops = 0;
  std::map<std::string, double> matrix_flops;  // By type, such as "BF16".
  double hbm_bytes = 0;
  double l2_bytes = 0;
  double l1_bytes = 0;
};

enum class Bound {
  kUnknown,
  kHbm,
  kL2,
  kL1,
  kLds,
  kVector,
  kMatrix,
  // In these, nothing is near its peak.
  kLaunchSize,
  kLatency,
};

struct BoundNames {
  std::string_view key;  // These are part of the output formats.
  std::string_view words;
};
BoundNames NamesOf(Bound bound);

// Shares are of a peak, from 0 to 1.
struct Roofline {
  // Of the part that is nearest to its peak, which must reach this to be called the bound.
  static constexpr double kNearPeak = 0.4;

  // `seconds` is the time of what the means are for. Nothing if the plan is not for the roofline.
  static std::optional<Roofline> Of(const CounterMeans& means, double seconds, const Peaks& peaks);

  Measure flops, flops_share, hbm_bytes, hbm_share, intensity;
  Measure l1_hit_rate, l2_hit_rate, occupancy, lds_conflicts;
  // These count all that the units do, also on integers, and LDS's conflicts.
  Measure vector_share, matrix_share, lds_share, l1_share, l2_share;
  Bound bound = Bound::kUnknown;
  double bound_share = 0;  // The highest of the shares.
  double waves = 0;
  std::string matrix_type;  // The one that takes most of the matrix units' time, if any does.
};

struct RooflineFigure {
  std::string_view key;  // These are part of the output formats.
  std::string_view heading;
  std::string_view words;
  std::string_view unit;  // "%" for a share.
  Measure Roofline::*measure;
};
// The first kMainFigures place a kernel on the roofline.
inline constexpr size_t kMainFigures = 5;
inline constexpr RooflineFigure kRooflineFigures[] = {
    {"flops_per_s", "FLOP/S", "FLOP/s", "FLOP/s", &Roofline::flops},
    {"flops_share", "%PEAK", "FLOP/s, of the peak", "%", &Roofline::flops_share},
    {"hbm_bytes_per_s", "HBM", "HBM bandwidth", "B/s", &Roofline::hbm_bytes},
    {"hbm_share", "%PEAK", "HBM bandwidth, of the peak", "%", &Roofline::hbm_share},
    {"flops_per_byte", "FLOP/B", "FLOP/byte", "", &Roofline::intensity},
    {"l1_hit_rate", "L1 HITS", "L1 hits", "%", &Roofline::l1_hit_rate},
    {"l2_hit_rate", "L2 HITS", "L2 hits", "%", &Roofline::l2_hit_rate},
    {"occupancy", "OCCUPANCY", "occupancy", "%", &Roofline::occupancy},
    {"lds_conflicts", "CONFLICTS", "LDS conflicts", "%", &Roofline::lds_conflicts},
    {"vector_share", "VECTOR", "vector ALUs busy", "%", &Roofline::vector_share},
    {"matrix_share", "MATRIX", "matrix units busy", "%", &Roofline::matrix_share},
    {"lds_share", "LDS", "LDS busy", "%", &Roofline::lds_share},
    {"l1_share", "L1", "L1 busy", "%", &Roofline::l1_share},
    {"l2_share", "L2", "L2 busy", "%", &Roofline::l2_share},
};

}  // namespace rocprofd::analysis

// Sets counted work against what a GPU could do in the same time, and says what bounds it.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "client/analysis/counter_means.h"

namespace rocprofd::analysis {

// What a GPU can do in a second at its highest clock. Peaks are computed from the GPU's properties,
// and not measured. A peak is 0 if the properties do not give it.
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
  // With the last two bounds, no unit is near its peak.
  kLaunchSize,
  kLatency,
};

struct BoundNames {
  std::string_view key;  // The keys are part of the output formats.
  std::string_view words;
};
BoundNames NamesOf(Bound bound);

// Shares are of a peak, from 0 to 1.
struct Roofline {
  // The busiest unit is called the bound only if it reaches this share of its peak.
  static constexpr double kNearPeak = 0.4;

  // `seconds` is the duration of what the means are for, such as one dispatch. Returns nothing if
  // the plan lacks the roofline's metrics.
  static std::optional<Roofline> Of(const CounterMeans& means, double seconds, const Peaks& peaks);

  Measure flops, flops_share, hbm_bytes, hbm_share, intensity;
  Measure l1_hit_rate, l2_hit_rate, occupancy, lds_conflicts;
  // The units' shares count all that they do, including work on integers and LDS's conflicts.
  Measure vector_share, matrix_share, lds_share, l1_share, l2_share;
  Bound bound = Bound::kUnknown;
  double bound_share = 0;  // The highest of the shares.
  double waves = 0;
  std::string matrix_type;  // The data type that takes most of the matrix units' time, if any does.
};

struct RooflineFigure {
  std::string_view key;  // The keys are part of the output formats.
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

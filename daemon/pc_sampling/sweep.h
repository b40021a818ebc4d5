#pragma once

#include <random>
#include <vector>

#include "daemon/pc_sampling/wave_source.h"

namespace rocprofd::daemon {

// What one look at some of a GPU's slots found.
struct Sweep {
  struct Sample {
    uint64_t time_ns;
    uint32_t pasid;
    uint32_t xcc;
    Wave wave;
  };

  std::vector<Sample> samples;
  uint64_t slots_read = 0;
  // Waves whose slot or VMID changed hands meanwhile. They could be anybody's, so nobody gets them.
  uint64_t unattributed = 0;
};

// Reads random slots, until it has read `max_slots` or has taken `max_ns`.
absl::StatusOr<Sweep> SweepSlots(WaveSource& source, const WaveLayout& layout, uint32_t max_slots,
                                 uint64_t max_ns, std::mt19937& random);

}  // namespace rocprofd::daemon

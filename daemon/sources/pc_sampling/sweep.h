// Reads a GPU's wave slots, on its sampler's thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <random>
#include <vector>

#include "daemon/sources/pc_sampling/wave_source.h"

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
  // Whether the PASID table named any process, before the sweep or after it.
  bool found_owners = false;
};

// Reads random slots, until it has read `max_slots` or has taken `max_ns`. While the PASID table is
// empty no wave can be attributed, so it reads none unless the GPU `is_in_use` all the same.
absl::StatusOr<Sweep> SweepSlots(WaveSource& source, const WaveLayout& layout, uint32_t max_slots,
                                 uint64_t max_ns, absl::FunctionRef<bool()> is_in_use,
                                 std::mt19937& random);

}  // namespace rocprofd::daemon

// Where a capture lacks kernels, so that the absence of one does not prove that a GPU was idle.
#pragma once

#include <absl/container/flat_hash_set.h>

#include <cstdint>

#include "client/analysis/capture_view.h"

namespace rocprofd::analysis {

struct BlindSpots {
  absl::flat_hash_set<uint64_t> process_keys;
  absl::flat_hash_set<uint32_t> gpu_ids;  // The GPUs on which those processes may have run kernels.
};

// Reads the session's accounts of the processes that pass the view's filters.
BlindSpots FindBlindSpots(const CaptureView& view);

}  // namespace rocprofd::analysis

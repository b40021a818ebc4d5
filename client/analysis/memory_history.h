// What each process held on each GPU and on the host in the course of a session, for a report.
#pragma once

#include <vector>

#include "client/analysis/capture_view.h"
#include "client/analysis/memory_use.h"

namespace rocprofd::analysis {

struct MemoryHistory {
  static constexpr size_t kBins = 120;

  MemoryLevel level;   // The level at the session's end.
  const v1::Gpu* gpu;  // Null for the host.
  // The most that was held in each of kBins equal parts of the session.
  std::vector<uint64_t> bytes;

  // Returns the peak as a share of the GPU's memory, or 0 for the host and for an unknown size.
  double PeakShare() const;
};

// Returns the histories of GPUs before those of the host, each with the highest peak first. There
// are none unless the capture has allocations.
absl::StatusOr<std::vector<MemoryHistory>> ReadMemoryHistory(CaptureView& view, TimeSpan span);

}  // namespace rocprofd::analysis

// What each process held on each GPU and on the host in the course of a session, for a report.
#pragma once

#include <vector>

#include "client/analysis/capture_view.h"
#include "client/analysis/memory_use.h"

namespace rocprofd::analysis {

struct MemoryHistory {
  static constexpr size_t kBins = 120;

  MemoryLevel level;   // At the end.
  const v1::Gpu* gpu;  // Null for the host.
  // The most that was held in each of kBins equal parts of the session.
  std::vector<uint64_t> bytes;

  // 0 for the host, or if the GPU's size is unknown.
  double PeakShare() const;
};

// The GPUs' first, by their peaks. It is empty unless the capture has allocations.
absl::StatusOr<std::vector<MemoryHistory>> ReadMemoryHistory(CaptureView& view, TimeSpan span);

}  // namespace rocprofd::analysis

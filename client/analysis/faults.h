// Lists the GPU faults of a capture, which are in its session's account and are not records.
#pragma once

#include <vector>

#include "client/analysis/capture_view.h"

namespace rocprofd::analysis {

struct FaultOfProcess {
  const v1::ProcessAccount* account;
  const v1::GpuFault* fault;
};

// Returns the faults of the processes that pass the view's filters, the earliest first.
std::vector<FaultOfProcess> ListGpuFaults(const CaptureView& view);

}  // namespace rocprofd::analysis

#include "client/analysis/faults.h"

#include <algorithm>

namespace rocprofd::analysis {

std::vector<FaultOfProcess> ListGpuFaults(const CaptureView& view) {
  std::vector<FaultOfProcess> faults;
  for (const v1::ProcessAccount& account : view.reader().session().completeness().processes()) {
    if (!view.Keeps(account.process())) continue;
    for (const v1::GpuFault& fault : account.gpu_faults()) faults.push_back({&account, &fault});
  }
  std::ranges::stable_sort(faults, {}, [](const auto& one) { return one.fault->time_ns(); });
  return faults;
}

}  // namespace rocprofd::analysis

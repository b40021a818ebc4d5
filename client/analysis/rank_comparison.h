#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "client/analysis/gpu_activity.h"

namespace rocprofd::analysis {

// Finds the processes that hold a job up.
//
// In a synchronous job every rank is equally busy, since the quick ones wait inside a collective
// kernel. So ranks are compared on their other kernels, and on how little they wait.
class RankComparison {
 public:
  void Add(const Process& process, NameId kernel, uint64_t duration_ns) {
    kernels_[{kernel, process.index}].Add(duration_ns);
  }

  // One for each process that ran a kernel, by rank and then by pid.
  std::vector<Rank> Finish(CaptureView& view, const GpuActivity& activity) const;

 private:
  // By name and process.
  absl::flat_hash_map<std::pair<NameId, uint32_t>, Moments> kernels_;
};

// By its name.
bool IsCollective(const std::string& kernel);

// A sentence about a straggler.
std::string DescribeStraggler(const Rank& rank);

}  // namespace rocprofd::analysis

// Finds the processes that hold a job up. The report's builder owns one, on its own thread.
#pragma once

#include <string>
#include <vector>

#include "client/analysis/gpu_activity.h"

namespace rocprofd::analysis {

// In a synchronous job every rank is equally busy, since the quick ones wait inside a collective
// kernel. So ranks are compared on their other kernels, and on how little they wait.
class RankComparison {
 public:
  explicit RankComparison(CaptureView& view) : view_(view), work_(view.processes().size()) {}

  // Takes every timed dispatch.
  void Add(const Process& process, const rocprofd_dispatch_t& dispatch, Family family) {
    Work& work = work_[process.index];
    ++work.kernels;
    (family == Family::kCollective ? work.collective_ns : work.compute_ns) +=
        DurationOf(dispatch.work.record);
  }

  // Returns a Rank for each process that ran a kernel, sorted by rank and then by pid. It reads a
  // bounded sample of the dispatches again, for their shapes.
  absl::StatusOr<std::vector<Rank>> Finish(const GpuActivity& activity) const;

 private:
  struct Work {
    uint64_t kernels = 0;
    uint64_t compute_ns = 0;
    uint64_t collective_ns = 0;
  };

  absl::Status FindStragglers(std::vector<Rank>& ranks) const;

  CaptureView& view_;
  std::vector<Work> work_;  // By process.
};

// "Its kernels take 30% longer than on the others."
std::string WhyItStraggles(const Rank& rank);

}  // namespace rocprofd::analysis

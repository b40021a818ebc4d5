// Tells which of one process's dispatches a sample came from, by its time and its kernel. It lives
// on the stack while that process's samples are read.
#pragma once

#include <map>
#include <vector>

#include "client/analysis/capture_view.h"

namespace rocprofd::analysis {

class DispatchFinder {
 public:
  struct Dispatch {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t id;
    uint64_t correlation_id;
    const capture::Kernel* kernel;
    uint64_t latest_end_ns = 0;  // The latest end of this dispatch and all that started before it.
  };

  absl::Status Read(CaptureView& view, const Process& process);

  // Returns null if no dispatch was running, or if the sample could be from either of two. `kernel`
  // is null if the PC is in a function that any kernel may have called.
  const Dispatch* Find(const rocprofd_pc_sample_t& sample, const capture::Kernel* kernel) const;

 private:
  std::map<uint32_t, std::vector<Dispatch>> by_gpu_;  // Each list is sorted by start.
};

}  // namespace rocprofd::analysis

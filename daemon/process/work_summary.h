// What a process is doing, in the terms of `hang`, `top`, the metrics and automatic snapshots. The
// event loop's thread makes one from the process's model, and any thread may then read it.
#pragma once

#include <span>
#include <vector>

#include "daemon/process/process_model.h"
#include "rocprofd/abi/activity.h"

namespace rocprofd::daemon {

// A queue with something in flight.
struct Backlog {
  uint32_t gpu_id = 0;
  uint32_t queue_id = 0;
  uint64_t dispatches = 0;
  // The next three fields describe the first of those dispatches.
  uint64_t first_id = ~uint64_t{0};
  uint64_t submit_ns = 0;
  NamePtr kernel;
  bool blocked = false;
  uint64_t since_ns = 0;  // The queue has not moved since then.
};

// The backlog that has waited longest comes first. `blocked` is what the agent has just said, if it
// has.
std::vector<Backlog> BacklogsOf(const ProcessModel& model,
                                std::span<const abi::BlockedQueue> blocked = {});

struct WorkSummary {
  // The summary counts the losses of the `traced` kinds.
  static WorkSummary Of(const ProcessModel& model, abi::KindSet traced,
                        std::span<const abi::BlockedQueue> blocked = {});
  // Adds the kernels' names, and so is not for the loop's thread.
  v1::Work Describe(size_t max_kernels, KernelNamer& namer) const;

  v1::Work unnamed;  // It has all that needs no kernel's name.
  NamePtr last_kernel;
  std::vector<Backlog> backlogs;
  std::vector<KernelTotal> totals;
};

}  // namespace rocprofd::daemon

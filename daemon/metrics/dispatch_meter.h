#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "daemon/activity/activities.h"
#include "daemon/metrics/workloads.h"
#include "daemon/options.h"

namespace rocprofd::daemon {

// Books the dispatches of processes to their workloads. It works only at a scrape and at a
// process's end, and adds nothing to the cost of a dispatch. For the loop's thread.
class DispatchMeter {
 public:
  DispatchMeter(const MetricsOptions& options, Activities& activities, std::set<uint32_t> gpu_ids);

  // What an agent says of any GPU but `gpu_ids` is ignored.
  std::vector<WorkloadFigures> Read(std::set<uint32_t> gpu_ids, uint64_t now_ns);

  // How many of each workload's processes have done work that those figures lack. It may have been
  // on any GPU that they can reach.
  std::map<Workload, uint32_t> CountUnseen() const;

  // The records that are missing from those figures.
  double dropped() const { return dropped_; }

 private:
  // How much of one process has been booked.
  struct Booked {
    absl::flat_hash_map<KernelTable::GpuAndKernel, KernelTable::Total> by_gpu_and_kernel;
    uint64_t dropped = 0;
    uint64_t sync = 0;
    uint64_t sync_requested_ns = 0;
  };

  void BookEnded(const TrackedProcess& process, uint64_t now_ns);
  void BookInFlight(const TrackedProcess& process, uint64_t now_ns);

  const Activities& activities_;
  std::set<uint32_t> gpu_ids_;
  WorkloadAccounts accounts_;
  std::map<uint64_t, Booked> booked_;  // By process key.
  double dropped_ = 0;
};

}  // namespace rocprofd::daemon

// Adds up the dispatches of processes by workload. The meter owns it. It demangles kernels' names,
// so it runs in a queue of the workers.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <memory>
#include <set>

#include "daemon/api/metrics/readings.h"
#include "daemon/config/options.h"
#include "daemon/ingest/queue_reading.h"
#include "daemon/process/work_summary.h"

namespace rocprofd::daemon {

class DispatchCounters {
 public:
  struct ProcessReading {
    std::shared_ptr<const ProcessIdentity> identity;
    v1::Process description;
    std::optional<WorkSummary> work;  // It is set if the dispatches are traced for the metrics.
    bool is_running;
    std::shared_ptr<const QueueReading> queues;  // Its agent's last answer, or null.
    bool answers = false;
  };

  DispatchCounters(const MetricsOptions& options, std::set<uint32_t> gpu_ids);

  void set_gpu_ids(std::set<uint32_t> gpu_ids) { gpu_ids_ = std::move(gpu_ids); }
  // Counts what is new since the process's last reading. Each running process has one before each
  // Publish().
  void Add(const ProcessReading& process, uint64_t now_ns);
  void Forget(uint64_t process_key) { counted_.erase(process_key); }
  void Publish(uint64_t now_ns, DaemonReading& reading);

 private:
  // How much of one process has been counted.
  struct Counted {
    // Calls and nanoseconds, by KernelTotal::key().
    absl::flat_hash_map<uint64_t, std::pair<uint64_t, uint64_t>> kernels;
    uint64_t dropped = 0;
  };

  void AddFinished(const ProcessReading& process, uint64_t now_ns);
  void AddWatched(const ProcessReading& process, uint64_t now_ns);

  const bool traces_;
  std::set<uint32_t> gpu_ids_;
  WorkloadAccounts accounts_;
  std::map<uint64_t, Counted> counted_;  // By process key.
  // The processes that have done work that the figures lack, on any GPU that they can reach.
  std::map<Workload, uint32_t> unseen_;
  double dropped_ = 0;
};

}  // namespace rocprofd::daemon

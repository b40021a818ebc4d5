// All that one scrape finds out.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/api/metrics/workloads.h"
#include "daemon/host/gpu_usage.h"
#include "daemon/jobs/gpu_time.h"
#include "daemon/sources/counters/counter_figures.h"
#include "daemon/sources/gpu_leases.h"
#include "rocprofd/v1/activity.pb.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// What the event loop knows.
struct DaemonReading {
  std::map<pid_t, v1::AgentState> agents;
  std::vector<GpuLease> leases;
  std::map<uint32_t, CounterFigures> counters;  // By gpu_id.
  uint64_t live_sessions = 0;
  uint64_t finished_sessions = 0;
  uint64_t stored_bytes = 0;
  double dropped_by_agents = 0;
  double dropped_from_sessions = 0;
  std::vector<WorkloadFigures> workloads;
  // The drops, the unseen processes and the workloads' counters need dispatch tracing.
  std::optional<double> dropped_from_metrics;
  std::map<Workload, uint32_t> unseen_processes;
};

// Who the driver says is using the GPUs, with or without an agent.
struct GpuUsers {
  static GpuUsers Read();

  struct Holding {
    uint32_t processes = 0;  // It counts those with a queue or VRAM there.
    uint64_t vram_bytes = 0;
  };

  std::vector<pid_t> pids;
  std::map<Workload, Holding> holdings;
};

// What the daemon's own process costs.
struct ProcessCost {
  static ProcessCost Read();

  double cpu_seconds = 0;
  uint64_t resident_bytes = 0;
  uint64_t open_files = 0;
  uint64_t max_files = 0;
};

using UserNames = std::map<uid_t, std::string>;

// Looks up the users that `known` lacks. A user without a name gets their number.
UserNames NameUsers(const std::set<uid_t>& uids, const UserNames& known);

struct Readings {
  v1::Node node;
  // The usages and the health have an element for each of the node's GPUs.
  std::vector<v1::GpuUsage> usages;
  std::vector<GpuHealth> health;
  DaemonReading daemon;
  GpuUsers users;
  std::map<Workload, GpuTime> gpu_times;
  UserNames user_names;
  ProcessCost cost;
  uint64_t started_unix_ns = 0;
};

}  // namespace rocprofd::daemon

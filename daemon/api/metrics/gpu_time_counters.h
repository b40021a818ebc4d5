// Adds up how long each workload has held each GPU, and how it has used it. The metrics' collector
// and the job sampler share it: the sampler adds on a worker, and scrapers read on their threads.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "daemon/api/metrics/workloads.h"
#include "daemon/jobs/gpu_time.h"

namespace rocprofd::daemon {

class GpuTimeCounters {
 public:
  // The shares are those of one sample.
  void Add(std::span<const GpuShare> shares, uint64_t now_ns);
  std::map<Workload, GpuTime> Read() const;

 private:
  struct Counter {
    GpuTime time;
    uint64_t used_ns = 0;
  };

  mutable std::mutex mutex_;
  std::map<Workload, Counter> counters_;
};

}  // namespace rocprofd::daemon

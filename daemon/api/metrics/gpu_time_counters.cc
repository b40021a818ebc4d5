#include "daemon/api/metrics/gpu_time_counters.h"

#include <algorithm>

namespace rocprofd::daemon {

void GpuTimeCounters::Add(std::span<const GpuShare> shares, uint64_t now_ns) {
  // A user's lone processes have a share each, but together they hold a GPU only once.
  std::map<Workload, GpuTime> times;
  std::map<Workload, uint64_t> longest_ns;
  for (const GpuShare& share : shares) {
    const Workload workload = Workload::Of(*share.identity, share.gpu_id);
    times[workload] += share.time;
    longest_ns[workload] = std::max(longest_ns[workload], share.time.held_ns);
  }
  const std::lock_guard lock(mutex_);
  std::erase_if(counters_, [&](const auto& entry) {
    return entry.second.used_ns + WorkloadAccounts::kLingerNs < now_ns;
  });
  for (auto& [workload, time] : times) {
    time.held_ns = longest_ns[workload];
    time.busy_ns = std::min(time.busy_ns, time.held_ns);
    time.idle_ns = std::min(time.idle_ns, time.held_ns - time.busy_ns);
    const bool fits = counters_.size() < kMaxWorkloads || counters_.contains(workload);
    Counter& counter = counters_[fits ? workload : Workload::Overflow(workload.gpu_id)];
    counter.time += time;
    counter.used_ns = now_ns;
  }
}

std::map<Workload, GpuTime> GpuTimeCounters::Read() const {
  const std::lock_guard lock(mutex_);
  std::map<Workload, GpuTime> times;
  for (const auto& [workload, counter] : counters_) times[workload] = counter.time;
  return times;
}

}  // namespace rocprofd::daemon

// Counts on whole GPUs under one lease, with a child for each. It keeps the lease until the
// hardware is off, which may be after its user has gone, so the DeviceCountersPool shares its
// ownership. Both are for the event loop's thread.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "daemon/sources/counters/counter_catalogs.h"
#include "daemon/sources/counters/counter_child.h"
#include "daemon/sources/gpu_leases.h"

namespace rocprofd::daemon {

class DeviceCounters {
 public:
  struct Gpu {
    v1::Gpu description;
    std::shared_ptr<const CountingPlan> counting;
  };
  struct Plan {
    LeaseRequest lease;
    std::vector<Gpu> gpus;
    uint64_t interval_ns = 0;
    uint64_t begin_ns = 0;  // Counting begins no earlier than this.
  };

  DeviceCounters(Services& services, Plan plan, std::shared_ptr<const GpuLease> lease)
      : services_(services), plan_(std::move(plan)), lease_(std::move(lease)) {}

  void Stop();
  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);

  // Whether every child has got at least so far. There are none until the lease is held.
  bool AllHaveReached(CounterChild::State state) const;
  std::deque<CounterChild>& children() { return children_; }
  // Returns null once all the children have ended.
  const GpuLease* lease() const { return lease_.get(); }
  // When the children stop by themselves.
  uint64_t deadline_ns() const { return deadline_ns_; }

 private:
  void StartChildren();

  Services& services_;
  const Plan plan_;
  std::shared_ptr<const GpuLease> lease_;
  std::deque<CounterChild> children_;
  uint64_t deadline_ns_ = kNever;
  bool is_stopped_ = false;
};

// Keeps each DeviceCounters until its hardware is off. main() owns the pool, through the counters'
// provider.
class DeviceCountersPool {
 public:
  DeviceCountersPool(Services& services, GpuLeases& leases)
      : services_(services), leases_(leases) {}

  // Fails if the lease is refused. The counting stops when the caller lets go of the result.
  absl::StatusOr<std::shared_ptr<DeviceCounters>> Start(DeviceCounters::Plan plan);
  uint64_t Tick(uint64_t now_ns);
  bool is_idle() const { return all_.empty(); }

 private:
  Services& services_;
  GpuLeases& leases_;
  std::vector<std::shared_ptr<DeviceCounters>> all_;
};

}  // namespace rocprofd::daemon

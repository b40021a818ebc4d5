// Who may use each GPU's profiling hardware, which exists once and has no arbiter in the driver.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "daemon/host/tenant.h"

namespace rocprofd::daemon {

enum class GpuMode {
  kWaveRegisters,
  kBarRegisters,
  kKfdSampling,
  kThreadTrace,
  kDispatchCounting,
  kDeviceCounting,
  kCounterMonitoring,  // The daemon's own counting gives way to any other mode.
  kCleanup,            // A cleanup switches off what an agent has left on.
};

struct LeaseRequest {
  void AddGpu(uint32_t gpu_id, uint32_t index) {
    gpu_ids.push_back(gpu_id);
    gpu_indices[gpu_id] = index;
  }

  // A request gets all of its GPUs at once or none, so two requests cannot wait for each other.
  std::vector<uint32_t> gpu_ids;
  GpuMode mode = GpuMode::kWaveRegisters;
  // The setting is shown to people, as in "host_trap every 1000 us". KFD sampling is shared only if
  // the settings are equal.
  std::string setting;
  Tenant owner;
  std::string session_id;
  // The duration counts from the grant. With 0, the lease lasts until it is released.
  uint64_t duration_ns = 0;
  // The request joins the queue instead of being refused.
  bool wait = false;
  // The numbers by which people know the GPUs, by gpu_id. Only a session's request has them.
  std::map<uint32_t, uint32_t> gpu_indices;
};

// A claim on some GPUs. Destroying it releases them, or leaves the queue.
class GpuLease {
 public:
  enum class State { kWaiting, kHeld, kExpired };

  explicit GpuLease(LeaseRequest request) : request_(std::move(request)) {}

  const LeaseRequest& request() const { return request_; }
  State state() const { return state_; }
  // The expiry is 0 while the lease waits, and if it has no end.
  uint64_t expiry_ns() const { return expiry_ns_; }

 private:
  friend class GpuLeases;

  LeaseRequest request_;
  State state_ = State::kWaiting;
  uint64_t expiry_ns_ = 0;
};

// Grants leases, first come first served. It calls nobody back: holders look at their lease's
// state after Advance. main() owns it, on the event loop's thread; times are CLOCK_BOOTTIME.
class GpuLeases {
 public:
  // The lease is held, or waiting if the request allows that or only monitoring is in its way.
  // Otherwise FailedPrecondition says what the GPU is doing and until when.
  absl::StatusOr<std::shared_ptr<const GpuLease>> Acquire(LeaseRequest request, uint64_t now_ns);

  // Records a lease that an earlier daemon granted and an agent still uses. It cannot be refused,
  // since the hardware is in use whatever we say.
  std::shared_ptr<const GpuLease> Adopt(LeaseRequest request, uint64_t expiry_ns);

  // Expires leases, and grants those whose turn has come. Call it regularly.
  void Advance(uint64_t now_ns);

  // Whether a session waits for a GPU of this monitoring lease, and for nothing but monitoring.
  bool IsWantedBySession(const GpuLease& monitoring) const;

  // Returns the leases that are held or waiting, oldest first.
  std::vector<std::shared_ptr<const GpuLease>> List() const;

 private:
  // A held lease, or one ahead in the queue, that `lease` cannot share a GPU with.
  std::shared_ptr<const GpuLease> FindObstacle(const GpuLease& lease,
                                               bool ignore_monitoring = false) const;

  std::vector<std::weak_ptr<GpuLease>> leases_;
};

}  // namespace rocprofd::daemon

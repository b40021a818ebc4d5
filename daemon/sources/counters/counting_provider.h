// Checks a session's counters against the node, and looks after the counting that belongs to no
// session. main() owns it. Workers call it, but for Tick() and the methods after that.
#pragma once

#include "daemon/sessions/source.h"
#include "daemon/sources/agent_leases/lease_holders.h"
#include "daemon/sources/counters/counter_monitor.h"

namespace rocprofd::daemon {

class CountingProvider final : public SourceProvider {
 public:
  CountingProvider(Services& services, GpuLeases& leases, LeaseHolders& holders)
      : services_(services),
        options_(services.options.counters),
        holders_(holders),
        catalogs_(std::make_shared<CounterCatalogs>(options_)),
        pool_(services, leases),
        monitor_(services, leases, pool_, catalogs_) {}

  absl::Status Normalize(v1::SessionConfig& config) const override;
  bool IsWanted(const v1::SessionConfig& config) const override {
    return config.trace().has_counting();
  }
  absl::Status AddNeeds(const v1::SessionConfig& config, SessionNeeds& needs) const override;
  absl::StatusOr<std::unique_ptr<Source>> Plan(const SourceRequest& request,
                                               SessionNeeds& needs) override;
  void Diagnose(const v1::Node& node, std::span<const ProcessInfo> processes,
                v1::Diagnosis& diagnosis) override;
  CounterCatalogs& catalogs() { return *catalogs_; }

  uint64_t Tick(uint64_t now_ns) override;
  const CounterMonitor& monitor() const { return monitor_; }
  // Ends the monitoring. The children are gone once is_idle() is true.
  void ShutDown() { monitor_.Stop(); }
  bool is_idle() const { return pool_.is_idle(); }

 private:
  // A GPU of the session's, or why it cannot be one.
  struct Candidate {
    const v1::Gpu* gpu;
    absl::StatusOr<std::shared_ptr<const CountingPlan>> counting;
  };

  absl::StatusOr<std::vector<Candidate>> PlanGpus(const SourceRequest& request);

  Services& services_;
  const CounterOptions& options_;
  LeaseHolders& holders_;
  const std::shared_ptr<CounterCatalogs> catalogs_;
  DeviceCountersPool pool_;
  CounterMonitor monitor_;
};

}  // namespace rocprofd::daemon

// Checks thread traces against the node, and looks after those that outlast their sessions. main()
// owns it. Workers call it, but for Recover() and Tick().
#pragma once

#include "daemon/sessions/source.h"
#include "daemon/sources/thread_trace/settings.h"
#include "daemon/sources/thread_trace/trace_holders.h"

namespace rocprofd::daemon {

class TraceProvider final : public SourceProvider {
 public:
  TraceProvider(Services& services, const Processes& processes, GpuLeases& leases)
      : options_(services.options.thread_trace),
        leases_(leases),
        holders_(services, leases, processes) {}

  absl::Status Normalize(v1::SessionConfig& config) const override {
    return NormalizeThreadTrace(config);
  }
  bool IsWanted(const v1::SessionConfig& config) const override {
    return config.trace().has_thread_trace();
  }
  absl::Status AddNeeds(const v1::SessionConfig& config, SessionNeeds& needs) const override;
  absl::StatusOr<std::unique_ptr<Source>> Plan(const SourceRequest& request,
                                               SessionNeeds& needs) override;
  void Diagnose(const v1::Node& node, std::span<const ProcessInfo> processes,
                v1::Diagnosis& diagnosis) override;

  absl::Status Recover() override { return holders_.Recover(); }
  uint64_t Tick(uint64_t now_ns) override { return holders_.ReleaseOrphans(now_ns); }

 private:
  const ThreadTraceOptions& options_;
  GpuLeases& leases_;
  TraceHolders holders_;
};

}  // namespace rocprofd::daemon

// Checks thread traces against the node. main() owns it, and workers call it.
#pragma once

#include "daemon/sessions/source.h"
#include "daemon/sources/agent_leases/lease_holders.h"
#include "daemon/sources/thread_trace/settings.h"

namespace rocprofd::daemon {

class TraceProvider final : public SourceProvider {
 public:
  TraceProvider(const ThreadTraceOptions& options, LeaseHolders& holders)
      : options_(options), holders_(holders) {}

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

 private:
  const ThreadTraceOptions& options_;
  LeaseHolders& holders_;
};

}  // namespace rocprofd::daemon

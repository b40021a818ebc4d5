// Offers snapshots of the flight recorder as a source of sessions. main() owns it, and workers call
// it.
#pragma once

#include "daemon/process/flight_recorder.h"
#include "daemon/sessions/source.h"

namespace rocprofd::daemon {

class SnapshotProvider final : public SourceProvider {
 public:
  SnapshotProvider(const Options& options, Processes& processes, const FlightRecorder& recorder)
      : options_(options.flight_recorder), processes_(processes), recorder_(recorder) {}

  bool IsWanted(const v1::SessionConfig& config) const override { return config.has_snapshot(); }
  absl::Status AddNeeds(const v1::SessionConfig& config, SessionNeeds& needs) const override;
  absl::StatusOr<std::unique_ptr<Source>> Plan(const SourceRequest& request,
                                               SessionNeeds& needs) override;
  void Diagnose(const v1::Node& node, std::span<const ProcessInfo> processes,
                v1::Diagnosis& diagnosis) override;

 private:
  const FlightRecorderOptions& options_;
  Processes& processes_;
  const FlightRecorder& recorder_;
};

}  // namespace rocprofd::daemon

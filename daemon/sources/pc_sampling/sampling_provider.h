// The node's methods of PC sampling: which suits a session, and why any cannot be used. main() owns
// it, and workers call it.
#pragma once

#include <map>
#include <mutex>
#include <span>

#include "daemon/sessions/source.h"
#include "daemon/sources/gpu_leases.h"
#include "daemon/sources/pc_sampling/sampling_config.h"
#include "daemon/sources/pc_sampling/wave_sampler.h"

namespace rocprofd::daemon {

class SamplingProvider final : public SourceProvider {
 public:
  SamplingProvider(const Options& options, GpuLeases& leases)
      : options_(options), leases_(leases) {}

  absl::Status Normalize(v1::SessionConfig& config) const override {
    return NormalizePcSampling(*config.mutable_trace());
  }
  bool IsWanted(const v1::SessionConfig& config) const override {
    return config.trace().has_pc_sampling();
  }
  absl::Status AddNeeds(const v1::SessionConfig& config, SessionNeeds& needs) const override;
  absl::StatusOr<std::unique_ptr<Source>> Plan(const SourceRequest& request,
                                               SessionNeeds& needs) override;
  void Diagnose(const v1::Node& node, std::span<const ProcessInfo> processes,
                v1::Diagnosis& diagnosis) override;

 private:
  // A KFD method must also be on offer from all the agents among `processes`. None of these three
  // methods touches the GPU.
  absl::Status Check(SamplingMethod method, const v1::Gpu& gpu,
                     std::span<const ProcessInfo> processes);
  absl::Status CheckAll(SamplingMethod method, std::span<const v1::Gpu* const> gpus,
                        std::span<const ProcessInfo> processes);
  absl::StatusOr<SamplingMethod> Choose(std::span<const v1::Gpu* const> gpus,
                                        std::span<const ProcessInfo> processes);
  // Returns the GPU's sampler for a method that reads registers.
  std::shared_ptr<WaveSampler> SamplerOf(SamplingMethod method, const v1::Gpu& gpu);

  const Options& options_;
  GpuLeases& leases_;
  std::mutex mutex_;
  std::map<std::pair<uint32_t, SamplingMethod>, std::shared_ptr<WaveSampler>> samplers_;
};

}  // namespace rocprofd::daemon

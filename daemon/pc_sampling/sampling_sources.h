#pragma once

#include <map>
#include <span>

#include "daemon/options.h"
#include "daemon/pc_sampling/sampling_config.h"
#include "daemon/pc_sampling/wave_sampler.h"
#include "daemon/producers/producer.h"

namespace rocprofd::daemon {

// The node's sources of PC samples, and why any of them cannot be used.
class SamplingSources {
 public:
  // The best first.
  static constexpr SamplingMethod kMethods[] = {
      v1::PcSampling::METHOD_STOCHASTIC, v1::PcSampling::METHOD_HOST_TRAP,
      v1::PcSampling::METHOD_DEBUGFS, v1::PcSampling::METHOD_PCI_BAR};

  explicit SamplingSources(const Options& options) : options_(options) {}

  // Whether `method` can sample `gpu`. A KFD method must also be on offer from all `agents`.
  // It runs on the event loop, so it never touches the GPU.
  absl::Status Check(SamplingMethod method, const v1::Gpu& gpu,
                     std::span<const Producer* const> agents);

  // For a method that reads registers.
  std::shared_ptr<WaveSampler> SamplerOf(SamplingMethod method, const v1::Gpu& gpu);

  // Adds a check for each method on each GPU. `agents` are those that the caller may see.
  void Diagnose(const v1::Node& node, std::span<const Producer* const> agents,
                v1::Diagnosis& diagnosis);

 private:
  const Options& options_;
  std::map<std::pair<uint32_t, SamplingMethod>, std::shared_ptr<WaveSampler>> samplers_;
};

}  // namespace rocprofd::daemon

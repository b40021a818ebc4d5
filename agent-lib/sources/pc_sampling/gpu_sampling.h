// One run of KFD sampling on one GPU. It is never restarted: after a stop, ROCr's thread no longer
// wakes for the same handle, and loses nearly all samples. The KfdSampler owns it, and calls it on
// the sampling thread.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "agent-lib/sources/pc_sampling/sampling_api.h"

namespace rocprofd::agent {

class GpuSampling {
 public:
  // The deleter stops the run and writes its last samples.
  struct End {
    void operator()(GpuSampling* run) const;
  };
  using Pointer = std::unique_ptr<GpuSampling, End>;

  GpuSampling(const SamplingApi& api, const Devices& devices, const Device& gpu,
              const abi::SamplingOrder& order)
      : api_(api), devices_(devices), gpu_(gpu), order_(order) {}
  GpuSampling(const GpuSampling&) = delete;

  // Returns why sampling could not start, or an empty text.
  std::string Start();
  // Writes the samples so far to a ring.
  void Flush();

  bool Matches(const abi::SamplingOrder& order) const {
    return order.method == order_.method && order.interval == order_.interval;
  }

 private:
  static void OnData(void* self, size_t bytes, size_t lost, SamplingApi::Copy copy, void* context);

  const SamplingApi& api_;
  const Devices& devices_;
  const Device& gpu_;
  const abi::SamplingOrder order_;
  std::optional<SamplingApi::Handle> handle_;
  bool is_running_ = false;
};

}  // namespace rocprofd::agent

#pragma once

#include <absl/functional/function_ref.h>

#include <list>

#include "daemon/hardware/gpu_leases.h"
#include "daemon/pc_sampling/sampling_sources.h"
#include "daemon/sessions/selector.h"

namespace rocprofd::daemon {

// One session's PC sampling: its method, its lease, and its share of the sweeps.
class SessionSampling {
 public:
  // Takes a sample, and whose it is.
  using Deliver = absl::FunctionRef<void(const ProcessIdentity&, const rocprofd_pc_sample_t&)>;

  struct Request {
    const std::string& session_id;
    const v1::SessionConfig& config;  // Normalized.
    const Selector& selector;
    const Tenant& owner;
    const v1::Node& node;
  };

  // Chooses the method unless the config does, and takes the lease or a place in its queue.
  static absl::StatusOr<std::unique_ptr<SessionSampling>> Plan(const Request& request,
                                                               const Producers& producers,
                                                               SamplingSources& sources,
                                                               GpuLeases& leases);

  bool waits_for_lease() const { return lease_ && lease_->state() == GpuLease::State::kWaiting; }
  // Until End().
  const std::vector<uint32_t>& gpu_ids() const { return lease_->request().gpu_ids; }
  bool reads_registers() const { return !IsKfdMethod(account_.setting().method()); }

  // Adds to `probes` what it needs of the agents.
  void Begin(uint64_t now_ns, abi::Probes& probes);
  // Passes on the samples that the daemon has read, of every process on the session's GPUs.
  void Drain(Deliver deliver);
  // Lets go of the GPUs, and owns up to those on which it could attribute no wave.
  void End();

  // Orders last a few seconds, so that agents stop by themselves if the daemon does not answer.
  // True when they are due to be sent again.
  bool RenewOrders(uint64_t now_ns, abi::Probes& probes);
  // Notes that an agent has failed to sample since the session began, if it has.
  void CheckAgent(const Producer& producer);

  const v1::PcSamplingAccount& account() const { return account_; }

 private:
  struct SampledGpu {
    uint32_t gpu_id;
    std::shared_ptr<WaveSampler> sampler;
    std::optional<WaveSampler::Subscription> subscription;
    bool found_owners = false;
    bool found_ownerless_waves = false;
  };

  void AddProblem(const std::string& problem);

  v1::PcSamplingAccount account_;
  std::shared_ptr<const GpuLease> lease_;
  std::list<SampledGpu> gpus_;
  uint64_t next_renewal_ns_ = 0;
  std::map<uint64_t, uint32_t> failures_seen_;  // By process key.
};

}  // namespace rocprofd::daemon

// One session's PC sampling: its lease, its orders to the agents or its share of the daemon's
// sweeps. The session owns it, on the event loop's thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/sessions/source.h"
#include "daemon/sources/gpu_leases.h"
#include "daemon/sources/pc_sampling/outside_code.h"
#include "daemon/sources/pc_sampling/sampling_config.h"
#include "daemon/sources/pc_sampling/wave_sampler.h"

namespace rocprofd::daemon {

class SamplingSource final : public Source {
 public:
  // `setting` has its method. If that reads registers, there is a sampler for each GPU of the
  // lease.
  SamplingSource(const v1::PcSampling& setting, LeaseRequest lease,
                 const std::vector<std::shared_ptr<WaveSampler>>& samplers, GpuLeases& leases);

  absl::Status Acquire(uint64_t now_ns) override;
  bool IsReady() const override { return lease_->state() != GpuLease::State::kWaiting; }
  void Begin(SourceContext& session) override;
  void OnAttached(Recording& recording) override { CheckAgent(recording); }
  uint64_t Poll(SourceContext& session, const CpuBudget& budget) override;
  void RequestStop(SourceContext& session) override;
  bool HasStopped() const override {
    return !is_letting_go_ && !taken_ns_ && !outside_code_.is_busy();
  }
  void Finish(SourceContext& session) override;

  std::vector<uint32_t> gpu_ids() const override { return request_.gpu_ids; }
  Usage usage() const override {
    return {.memory_bytes = outside_code_.bytes(), .holds_lease = lease_ && IsReady()};
  }
  void Describe(v1::Session& session, std::vector<std::string>& problems) const override;

 private:
  struct SweptGpu {
    uint32_t gpu_id;
    std::shared_ptr<WaveSampler> sampler;
    std::unique_ptr<WaveSampler::Subscription> subscription;
    WaveSampler::Sweeps taken;
    bool found_owners = false;
    bool found_ownerless_waves = false;
  };

  bool reads_registers() const { return !IsKfdMethod(account_.setting().method()); }
  // Returns when it is due again.
  uint64_t PollSweeps(SourceContext& session);
  void TakeSweeps(SourceContext& session);
  bool HasNamesForSweeps(const SourceContext& session) const;
  void AddSamples(const SweptGpu& gpu, const WaveSampler::OwnedSweep& sweep,
                  SourceContext& session);
  void RenewOrders(SourceContext& session);
  // Notes that an agent has failed to sample since the session began, if it has.
  void CheckAgent(const Recording& recording);
  void AddProblem(const std::string& problem);

  const LeaseRequest request_;
  GpuLeases& leases_;
  std::shared_ptr<const GpuLease> lease_;
  v1::PcSamplingAccount account_;
  std::vector<SweptGpu> swept_;
  OutsideCode outside_code_;
  std::optional<uint64_t> taken_ns_;  // It is set while sweeps wait to be added.
  uint64_t next_take_ns_ = 0;
  uint64_t next_renewal_ns_ = 0;
  std::map<uint64_t, uint32_t> failures_seen_;  // By process key.
  bool is_letting_go_ = false;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon

// One session's counting for each dispatch, which its agents do. The session owns it, on the event
// loop's thread.
#pragma once

#include "daemon/sources/agent_leases/agent_lease_source.h"
#include "daemon/sources/counters/counts_output.h"

namespace rocprofd::daemon {

class DispatchCounting final : public AgentLeaseSource {
 public:
  DispatchCounting(Plan plan, std::unique_ptr<CountsOutput> output, const CounterOptions& options,
                   const EventLoop& loop, LeaseHolders& holders)
      : AgentLeaseSource(std::move(plan), holders),
        output_(std::move(output)),
        options_(options),
        clock_(loop.clock()) {}

  uint64_t Poll(SourceContext& session, const CpuBudget& budget) override;
  bool HasStopped() const override { return AgentLeaseSource::HasStopped() && output_->is_empty(); }
  Usage usage() const override;
  void Describe(v1::Session& session, std::vector<std::string>& problems) const override;

 private:
  void OnLent(uint32_t gpu_id) override { output_->gpu(gpu_id).is_in_use = true; }
  bool HasRoom(const SourceContext& session) const override;
  void OnChunk(Recording& recording, const abi::LeaseMemory::Chunk& chunk) override;
  void StopSession(SourceContext& session, End end, uint64_t results) const override;

  const std::unique_ptr<CountsOutput> output_;
  const CounterOptions& options_;
  const Clock& clock_;
};

}  // namespace rocprofd::daemon

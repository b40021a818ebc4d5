// One session's thread trace. The session owns it, on the event loop's thread.
#pragma once

#include "daemon/sources/agent_leases/agent_lease_source.h"

namespace rocprofd::daemon {

class ThreadTrace final : public AgentLeaseSource {
 public:
  ThreadTrace(Plan plan, const ThreadTraceOptions& options, LeaseHolders& holders)
      : AgentLeaseSource(std::move(plan), holders), options_(options) {}

  void Begin(SourceContext& session) override;
  void Describe(v1::Session& session, std::vector<std::string>& problems) const override;

 private:
  bool HasRoom(const SourceContext& session) const override;
  void OnChunk(Recording& recording, const abi::LeaseMemory::Chunk& chunk) override {
    recording.Add(chunk.record.record);
  }
  void StopSession(SourceContext& session, End end, uint64_t results) const override;

  const ThreadTraceOptions& options_;
};

}  // namespace rocprofd::daemon

// The Collector that counts around dispatches. A LeasedGpu owns it, and calls it on its own thread.
// The application's threads call only NewPacket(), through the gate.
#pragma once

#include "agent-lib/sources/counters/counter_passes.h"
#include "agent-lib/sources/lease/collector.h"
#include "agent-lib/sources/lease/command_buffer.h"

namespace rocprofd::agent {

class DispatchCounter final : public Collector, private QueueEnabler {
 public:
  DispatchCounter(AqlprofileLibrary& library, const GpuAllocator& allocator,
                  const abi::CounterSettings& settings);

  // The SQ block counts only the waves of queues that have COMPUTE_PERFCOUNT_ENABLE set. Without
  // privileges, only a command in the queue itself can set it.
  QueueEnabler* queue_enabler() override { return this; }

  void StartNow(uint32_t group) override { passes_.Start(group); }
  void StopNow() override { passes_.Stop(); }
  void Read(StreamSink& sink) override;
  bool quiet() const override { return passes_.quiet() && enabling_.empty(); }

 private:
  AqlPacket NewPacket() override;

  CounterPasses passes_;
  CommandBuffer enable_;
  PendingPackets enabling_;
};

}  // namespace rocprofd::agent

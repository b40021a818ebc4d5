// The Collector that takes thread traces. A LeasedGpu owns it, and calls it on its own thread.
#pragma once

#include <map>
#include <memory>

#include "agent-lib/sources/lease/collector.h"
#include "agent-lib/sources/lease/command_buffer.h"
#include "agent-lib/sources/lease/command_queue.h"
#include "agent-lib/sources/thread_trace/trace_programs.h"

namespace rocprofd::agent {

class Tracer final : public Collector {
 public:
  Tracer(AqlprofileLibrary& library, const GpuAllocator& allocator, const abi::LeaseOffer& offer);

  // Sets the code objects that the next start marks.
  void Prepare(CodeObjectList loaded) override;
  void MarkChanges(CodeObjectList loaded) override;

  void StartNow(uint32_t group) override;
  void StopNow() override;
  void Read(StreamSink& sink) override { programs_->Read(sink); }
  bool quiet() const override { return !on_ && queue_.idle(); }

 private:
  std::vector<Commands> MarkersFor(CodeObjectList loaded, bool before_start);

  const std::unique_ptr<TracePrograms> programs_;
  CommandBuffer start_;
  CommandBuffer stop_;
  CommandQueue queue_;
  std::map<uint32_t, CodeMarker> marked_;
  bool on_ = false;
};

}  // namespace rocprofd::agent

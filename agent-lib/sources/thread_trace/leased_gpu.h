#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "agent-lib/hsa/queues/dispatch_gate.h"
#include "agent-lib/sources/thread_trace/tracer.h"

namespace rocprofd::agent {

struct Runtime;

// One offer of the daemon's, from its arrival until its memory is freed. It has a thread of its
// own, so it keeps its deadline whatever the daemon or the agent's thread are doing.
class LeasedGpu {
 public:
  struct Unmap {
    void operator()(abi::ThreadTraceMemory* memory) const;
  };
  using SharedMemory = std::unique_ptr<abi::ThreadTraceMemory, Unmap>;

  // Null unless `memfd` is large enough, and sealed against shrinking.
  static SharedMemory Map(int memfd);

  LeasedGpu(const abi::ThreadTraceOffer& offer, SharedMemory shared, Runtime& runtime,
            std::shared_ptr<AqlprofileLibrary> aqlprofile);

  // The body of its thread.
  void Run();
  // Instead of that: tells the daemon why there will be no trace.
  void Decline(const char* why);

  // Stops tracing, and hands over what there is.
  void RequestEnd() { end_requested_ = true; }
  // The same, but nobody will take the data.
  void OnDaemonGone() { daemon_is_gone_ = true; }
  // The runtime is going: its thread returns without freeing what the GPU may still use.
  void Abandon() { abandoned_ = daemon_is_gone_ = true; }

  uint32_t gpu_id() const { return offer_.gpu_id; }
  DispatchGate& gate() { return gate_; }
  // It will not touch the hardware again.
  bool ended() const { return ended_; }
  // Nor the runtime.
  bool returned() const { return returned_; }

 private:
  void Trace();
  bool AwaitGrant();
  void MakeTracer();
  std::unique_ptr<TracePrograms> MakePrograms(const GpuAllocator& allocator) const;
  void TraceWindow();
  void TraceDispatches();
  void TraceDispatch();
  void Deliver(const DispatchGate::Traced& traced, rocprofd_trace_status_t status);
  void SwitchOffAfterError();
  bool FreeIfQuiet();

  bool MustEnd() const;
  bool CodeHasChanged() const;
  std::vector<rocprofd_code_object_t> TakeCodeObjects();

  const abi::ThreadTraceOffer offer_;
  const SharedMemory shared_;
  Runtime& runtime_;
  const std::shared_ptr<AqlprofileLibrary> aqlprofile_;
  DispatchGate gate_;
  std::unique_ptr<Tracer> tracer_;
  uint32_t generation_ = 0;
  std::atomic<bool> end_requested_ = false;
  std::atomic<bool> daemon_is_gone_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> returned_ = false;
};

}  // namespace rocprofd::agent

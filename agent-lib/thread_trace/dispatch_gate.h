#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "agent-lib/hsa/code_objects.h"
#include "agent-lib/thread_trace/tracer.h"

namespace rocprofd::agent {

// Where the application's threads meet a lease's thread. It picks the dispatches to trace, and
// holds each back on the host until the tracer is free.
//
// A traced kernel may be waiting for the very dispatch that is held. So every wait has a limit,
// after which the dispatch goes ahead untraced, and a few of those close the gate for good.
class DispatchGate {
 public:
  // What to submit around a dispatch.
  struct Escort {
    std::optional<AqlPacket> start;
    std::optional<AqlPacket> after;
  };
  struct Traced {
    uint64_t dispatch_id = 0;
    uint32_t kernel_id = 0;
    uint64_t submit_ns = 0;
    bool alone = true;
  };

  DispatchGate(const abi::ThreadTraceOffer& offer, abi::ThreadTraceMemory& shared,
               const CodeObjects& code_objects);

  // For the application's threads. An escort with a start needs SetDispatchId before it is sent.
  Escort Admit(uint32_t kernel_id);
  void SetDispatchId(uint64_t id);
  // Waits briefly for escorts to complete, which they never would on a destroyed queue.
  void AwaitEscorts();

  // For the lease's thread. The tracer has marked the code objects of `generation`.
  void Open(Tracer& tracer, uint32_t generation);
  // Waits a moment for a dispatch to take the tracer. If none did and `reclaim` is set, none can
  // until the next Open.
  bool AwaitDispatch(bool reclaim);
  // Ends the turn of the dispatch that has the tracer.
  Traced TakeTraced();
  // From now on dispatches pass freely. One may have the tracer still.
  void Close();
  bool closed() const { return closed_; }
  // Why it closed itself, if it did.
  const char* failure() const { return failure_; }
  bool has_escorts() const { return bystanders_ && !bystanders_->empty(); }
  // Gives back what it holds of the runtime's. Only when closed, and without escorts.
  void Release();

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Answer = abi::ThreadTraceMemory::Answer;

  bool IsChosen(Lock& lock, uint32_t kernel_id);
  bool AwaitTracer(Lock& lock);
  Escort AdmitBystander(Lock& lock);
  template <typename Condition>
  bool Await(Lock& lock, Condition condition);
  void CountTimeout();

  const abi::ThreadTraceOffer offer_;
  abi::ThreadTraceMemory& shared_;
  const CodeObjects& code_objects_;
  std::atomic<bool> closed_ = false;
  std::atomic<const char*> failure_ = nullptr;

  std::mutex mutex_;
  std::condition_variable changed_;
  Tracer* free_tracer_ = nullptr;
  uint32_t marked_generation_ = 0;
  std::optional<Traced> traced_;
  // Untraced dispatches, if all are serialized.
  std::optional<PendingPackets> bystanders_;
  std::unordered_map<uint32_t, uint64_t> iterations_;
  uint64_t admitted_ = 0;
  int timeouts_ = 0;
};

}  // namespace rocprofd::agent

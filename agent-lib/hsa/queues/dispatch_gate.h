// Where the application's threads meet a lease's thread, which owns this. It picks the dispatches
// to trace, and holds each back on the host while the lease's thread starts the trace from a queue
// of its own. So no packet of a trace lies in an application's queue.
//
//   producer:  earlier work ends -> asks ->         -> publishes -> its next dispatch waits ->
//   lease:                              starts trace               kernel ends -> stops trace
//
// A traced kernel may be waiting for the very dispatch that is held. So every wait has a limit,
// after which the dispatch goes ahead untraced, and a few of those close the gate for good.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "agent-lib/core/wakeup.h"
#include "agent-lib/hsa/code_objects.h"
#include "agent-lib/hsa/work_tracker.h"
#include "rocprofd/abi/thread_trace.h"

namespace rocprofd::agent {

// The queue of a dispatch that waits at the gate.
class GatedQueue {
 public:
  // Passes on the packets before that dispatch, if it can, and says how many have not ended.
  virtual uint64_t CountUnfinished() = 0;

 protected:
  ~GatedQueue() = default;
};

class DispatchGate {
 public:
  // A dispatch, by the number of tickets that its queue's tracker has had with it.
  struct Position {
    bool HasEnded() const { return tracker->CountEnded() >= tickets; }

    WorkTracker* tracker = nullptr;
    uint64_t tickets = 0;
  };
  struct Traced {
    uint64_t dispatch_id = 0;
    uint32_t kernel_id = 0;
    uint64_t submit_ns = 0;
    bool alone = true;
  };

  DispatchGate(const abi::ThreadTraceOffer& offer, abi::ThreadTraceMemory& shared,
               const CodeObjects& code_objects);

  // For the application's threads. True if a trace is on for this dispatch, which then needs
  // SetDispatchId() before it is passed on.
  bool Admit(uint32_t kernel_id, GatedQueue& queue, Position position);
  void SetDispatchId(uint64_t id);

  // For the lease's thread. The tracer has marked the code objects of `generation`.
  void Open(uint32_t generation);
  // Waits a moment for a dispatch to ask for a trace. If none did and `reclaim` is set, none can
  // until the next Open().
  bool AwaitDispatch(bool reclaim);
  // False if the dispatch has stopped waiting for that.
  bool OnTraceStarted();
  bool TracedHasEnded();
  Traced OnTraceStopped();
  // From now on dispatches pass freely. One may be traced still.
  void Close();
  bool closed() const { return closed_; }
  // Why it closed itself, if it did.
  const char* failure() const { return failure_; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Answer = abi::ThreadTraceMemory::Answer;
  enum class Start { kAwaited, kDone, kMissed };

  bool IsChosen(Lock& lock, uint32_t kernel_id);
  bool AwaitTracer(Lock& lock, GatedQueue* queue);
  bool AwaitStart(Lock& lock, uint32_t kernel_id, Position position);
  void AdmitBystander(Lock& lock, GatedQueue& queue, Position position);
  template <typename Condition>
  bool Await(Lock& lock, Condition condition);
  void CountTimeout();

  const abi::ThreadTraceOffer offer_;
  abi::ThreadTraceMemory& shared_;
  const CodeObjects& code_objects_;
  std::atomic<bool> closed_ = false;
  std::atomic<const char*> failure_ = nullptr;

  std::mutex mutex_;
  Wakeup changed_;
  bool tracer_is_free_ = false;
  uint32_t marked_generation_ = 0;
  std::optional<Traced> traced_;
  Position traced_position_;
  Start start_ = Start::kMissed;
  // Each queue's last untraced dispatch, if all are serialized.
  std::vector<Position> bystanders_;
  std::unordered_map<uint32_t, uint64_t> iterations_;
  uint64_t admitted_ = 0;
  int timeouts_ = 0;
};

}  // namespace rocprofd::agent

// Where the application's threads meet a lease's thread, which owns this. It chooses the dispatches
// to trace or count, and holds each back on the host while the lease's thread starts the hardware
// from a queue of its own.
//
//   producer:  earlier work ends -> asks ->         -> publishes -> its next dispatch waits ->
//   lease:                              starts hardware            kernel ends -> stops hardware
//
// A chosen kernel may be waiting for the very dispatch that is held. So every wait has a limit,
// after which the dispatch goes ahead without a result, and a few of those close the gate for good.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "agent-lib/core/wakeup.h"
#include "agent-lib/hsa/aql_packet.h"
#include "agent-lib/hsa/code_objects.h"
#include "agent-lib/hsa/work_tracker.h"
#include "rocprofd/abi/gpu_lease.h"

namespace rocprofd::agent {

// Has the packet that a queue must run once before the hardware sees its kernels.
class QueueEnabler {
 public:
  // The caller must submit the packet. Any thread may call this, but only one at a time.
  virtual AqlPacket NewPacket() = 0;

 protected:
  ~QueueEnabler() = default;
};

// The queue of a dispatch that waits at the gate.
class GatedQueue {
 public:
  enum class Insertion { kDone, kNotNow, kNever };

  // Passes on the packets before that dispatch, if it can, and says how many have not ended.
  virtual uint64_t CountUnfinished() = 0;
  // Puts the enabler's packet before that dispatch. It may be called only once nothing is
  // unfinished.
  virtual Insertion Insert(QueueEnabler& enabler) = 0;
  // Returns the index of the waiting dispatch, which an insertion may move.
  virtual uint64_t waiting_index() const = 0;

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
    uint32_t queue_id = 0;
  };
  struct Chosen {
    uint64_t dispatch_id = 0;
    uint32_t kernel_id = 0;
    uint64_t submit_ns = 0;
    abi::DispatchTurn turn = {};
    bool alone = true;
  };

  DispatchGate(const abi::LeaseOffer& offer, abi::LeaseMemory& shared,
               const CodeObjects& code_objects);

  // The application's threads call the next two methods. Admit() returns true if the hardware is on
  // for this dispatch, which then needs SetDispatchId() before it is passed on.
  bool Admit(const AqlPacket& dispatch, uint32_t kernel_id, GatedQueue& queue, Position position);
  void SetDispatchId(uint64_t id);

  // The lease's thread calls the following methods. The enabler may be null, and is not used once
  // the gate has closed.
  void SetQueueEnabler(QueueEnabler* enabler);
  // The collector has been told of the code objects of `generation`.
  void Open(uint32_t generation);
  // Waits a moment for a dispatch to ask for the hardware, and gives the group of counters whose
  // turn it is. If none did and `reclaim` is set, none can until the next Open().
  std::optional<uint32_t> AwaitDispatch(bool reclaim);
  // Returns false if the dispatch has stopped waiting for that.
  bool OnStarted();
  bool ChosenHasEnded();
  Chosen OnStopped();
  // From now on dispatches pass freely. The hardware may still be on for one.
  void Close();
  bool closed() const { return closed_; }
  uint32_t gpu_id() const { return offer_.gpu_id; }
  // Why it closed itself, if it did.
  const char* failure() const { return failure_; }

 private:
  using Lock = std::unique_lock<std::mutex>;
  using Answer = abi::LeaseMemory::Answer;
  enum class Start { kAwaited, kDone, kMissed };

  bool IsChosen(Lock& lock, uint32_t kernel_id);
  bool AwaitCollector(Lock& lock, GatedQueue* queue);
  bool Enable(GatedQueue& queue, uint32_t queue_id);
  abi::DispatchTurn TakeTurn(const AqlPacket& dispatch, uint32_t kernel_id);
  bool AwaitStart(Lock& lock, const AqlPacket& dispatch, uint32_t kernel_id, Position position);
  void AdmitOther(Lock& lock, GatedQueue& queue, Position position);
  template <typename Condition>
  bool Await(Lock& lock, Condition condition);
  void CountTimeout();

  const abi::LeaseOffer offer_;
  abi::LeaseMemory& shared_;
  const CodeObjects& code_objects_;
  std::atomic<bool> closed_ = false;
  std::atomic<const char*> failure_ = nullptr;

  std::mutex mutex_;
  Wakeup changed_;
  bool collector_is_free_ = false;
  uint32_t marked_generation_ = 0;
  std::optional<Chosen> chosen_;
  Position chosen_position_;
  Start start_ = Start::kMissed;
  // Each queue's last other dispatch, if all are serialized.
  std::vector<Position> others_;
  std::unordered_map<uint32_t, uint64_t> iterations_;
  // `turns_` has the next turn of each kernel and shape, by a hash of both. `first_turns_` counts
  // each kernel's shapes, which tells where its next new shape begins.
  std::unordered_map<uint64_t, uint64_t> turns_;
  std::unordered_map<uint32_t, uint64_t> first_turns_;
  QueueEnabler* enabler_ = nullptr;
  std::unordered_set<uint32_t> enabled_queues_;
  uint64_t admitted_ = 0;
  int timeouts_ = 0;
};

// The gates that dispatches must pass now. The Runtime owns it, and any thread may call it.
class DispatchGates {
 public:
  // A gate counts until it closes or is destroyed.
  void Add(std::weak_ptr<DispatchGate> gate);
  // Returns null if this GPU's dispatches pass freely.
  std::shared_ptr<DispatchGate> Find(uint32_t gpu_id);

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<DispatchGate>> gates_;
};

}  // namespace rocprofd::agent

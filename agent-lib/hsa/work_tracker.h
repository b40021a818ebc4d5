// The tickets of one queue's packets, or of a process's copies. It belongs to whoever records
// those. One thread at a time submits. The agent's thread harvests, and writes the Completions.
//
// Tickets go round in blocks, so that a submission touches memory in order and takes no atomic
// read-modify-write:
//
//   Next(), Submit() ... -> in flight -> Harvest() -> returned -> Next() ...
#pragma once

#include <hsa/hsa.h>

#include <deque>
#include <mutex>
#include <optional>

#include "agent-lib/core/atomic_stack.h"
#include "agent-lib/hsa/devices.h"
#include "agent-lib/hsa/ticket.h"

namespace rocprofd::agent {

class WorkTracker {
 public:
  // Whether any tracker has kept a Completion for which shared memory had no room.
  static bool HasLackedRoom();
  static void ForgetLackOfRoom();

  // `gpu` is the one whose clock times the dispatches, or null for copies.
  WorkTracker(const Devices& devices, hsa_agent_t gpu) : devices_(devices), gpu_(gpu) {}

  // `queue` is null if its read index says nothing of the device, as an intercept queue's does not.
  void Open(const hsa_queue_t* queue, uint32_t queue_size);

  // The ticket that Submit() will take. It never waits: the pool grows to the work in flight, and
  // at its limit the result is null.
  Ticket* Next() {
    if (used_ == kTicketsPerBlock && !TakeBlock()) [[unlikely]] {
      return nullptr;
    }
    return &current_->tickets[used_];
  }
  void Submit() { current_->submitted.store(++used_, std::memory_order_release); }
  // Only the submitting thread may ask. The count runs over all the queues that the tracker has
  // served.
  uint64_t submitted() const { return (blocks_taken_ - 1) * kTicketsPerBlock + used_; }

  // Returns true if there was anything to watch.
  bool Harvest();
  // Tells the daemon which work has yet to end; see abi::Completion.
  void ReportInFlight();
  // How many tickets precede the first whose work has not ended. Any thread may ask.
  uint64_t CountEnded();
  // Returns when the barrier packet was submitted at which the last harvest found the queue
  // waiting, if there is one.
  std::optional<uint64_t> BlockedSince();
  // The queue is about to be destroyed.
  void ForgetQueue();
  // The queue is gone, and what has not ended never will.
  void Close();
  // Destroys the signals that no packet has. There are no more tickets after this.
  void ShutDown();

 private:
  static constexpr uint32_t kTicketsPerBlock = 32;

  struct Block {
    Ticket tickets[kTicketsPerBlock];
    std::atomic<uint32_t> submitted = 0;
    uint32_t reported = 0;  // A bit for each ticket.
    uint64_t first = 0;     // How many tickets were submitted before these.
    bool lacks_signals = true;
    Block* next = nullptr;
  };

  bool TakeBlock();
  bool CreateSignals(Block& block);

  bool TryHarvest();
  bool HarvestLocked();
  // Calls `visit(block, index)` in the order of submission, until it returns false.
  template <typename Visitor>
  void ForEachUnreported(Visitor visit);
  uint64_t SettleEnded();
  void Report(uint64_t before);
  void ReturnBlocks();

  const Devices& devices_;
  const hsa_agent_t gpu_;

  // Only the submitting thread uses the following members.
  Block* current_ = nullptr;
  uint32_t used_ = kTicketsPerBlock;
  uint64_t blocks_taken_ = 0;
  Block* free_ = nullptr;
  size_t queue_size_ = 0;
  std::deque<Block> pool_;
  bool has_shut_down_ = false;

  alignas(64) AtomicStack<Block> taken_;
  alignas(64) AtomicStack<Block> returned_;

  // Whoever harvests uses the following members, under the mutex.
  std::mutex mutex_;
  const hsa_queue_t* queue_ = nullptr;
  Block* in_flight_ = nullptr;  // Oldest first.
  Block** in_flight_end_ = &in_flight_;
  std::optional<uint64_t> blocked_since_;
  std::atomic<uint64_t> ended_ = 0;
};

}  // namespace rocprofd::agent

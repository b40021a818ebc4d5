#pragma once

#include <hsa/hsa.h>

#include <deque>
#include <mutex>
#include <optional>

#include "agent-lib/hsa/devices.h"
#include "agent-lib/hsa/ticket.h"

namespace rocprofd::agent {

// The tickets of one queue's dispatches, or of a process's copies. One thread at a time submits;
// the agent's thread harvests in batches and writes the Completions.
//
//   Take() -> Submit() -> in flight -> Harvest() -> returned -> Take() ...
class WorkTracker {
 public:
  WorkTracker(rocprofd_kind_t kind, const Devices& devices) : kind_(kind), devices_(devices) {}

  // `gpu` is the one whose clock times the dispatches.
  void Open(hsa_agent_t gpu, uint32_t queue_size);

  // Never waits: the pool grows to the work in flight. Null at the pool's limit.
  Ticket* Take() {
    if (free_ == nullptr) [[unlikely]] {
      Refill();
      if (free_ == nullptr) return nullptr;
    }
    Ticket* ticket = std::exchange(free_, free_->next);
    __builtin_prefetch(free_, /*for writing*/ 1);  // The harvester's core had it last.
    return ticket;
  }
  // For a ticket that was taken but not used.
  void PutBack(Ticket* ticket) { ticket->next = std::exchange(free_, ticket); }
  void Submit(Ticket* ticket) { submitted_.Push(ticket); }

  // True if there was anything to watch.
  bool Harvest();
  // If the last harvest found the queue waiting at a barrier packet: when that was submitted.
  std::optional<uint64_t> BlockedSince();
  // The queue is gone, and what has not ended never will.
  void Close();
  void DestroySignals();

 private:
  void Refill();
  void Grow();
  // Does nothing while another thread is harvesting.
  bool TryHarvest();
  bool HarvestLocked();
  void AdoptSubmitted();
  void Report();

  const rocprofd_kind_t kind_;
  const Devices& devices_;

  // The submitter's.
  Ticket* free_ = nullptr;
  std::deque<Ticket> pool_;
  size_t queue_size_ = 0;

  alignas(64) AtomicStack<Ticket> submitted_;
  alignas(64) AtomicStack<Ticket> returned_;

  // The harvester's.
  std::mutex mutex_;
  hsa_agent_t gpu_{};
  Ticket* in_flight_ = nullptr;  // Oldest first.
  Ticket** in_flight_end_ = &in_flight_;
  Ticket* settled_ = nullptr;  // Their Completions have not been written yet.
  Ticket** settled_end_ = &settled_;
};

}  // namespace rocprofd::agent

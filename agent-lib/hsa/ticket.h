#pragma once

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>

#include <atomic>
#include <cstdint>

#include "agent-lib/atomic_stack.h"
#include "rocprofd/records.h"

namespace rocprofd::agent {

inline amd_signal_t& RawSignal(hsa_signal_t signal) {
  return *reinterpret_cast<amd_signal_t*>(signal.handle);
}
inline int64_t ValueOf(hsa_signal_t signal) {
  return __atomic_load_n(&RawSignal(signal).value, __ATOMIC_ACQUIRE);
}

// Follows one dispatch or copy to its end, by watching the signal that the device will complete:
// the ticket's own, or one that it borrows from the application. Nobody waits for a ticket, so the
// application's progress never depends on a thread of ours.
class alignas(64) Ticket {
 public:
  // A ticket for copies has no signal of its own.
  Ticket(hsa_signal_t own_signal, AtomicStack<Ticket>& home)
      : own_signal_(own_signal), home_(home) {}

  // For the submitting thread, before anyone else sees the ticket.
  void WatchOwnSignal(uint64_t id, bool waits_for_earlier);
  void Borrow(hsa_signal_t signal, uint64_t id, bool waits_for_earlier);
  // After either: it follows a barrier packet, which has no record. Its id is when it was
  // submitted.
  void MarkAsBarrier() { is_barrier_ = true; }

  // True once the outcome is known; the signal is not looked at again after that. With `last_look`
  // it is always true: the application is about to reuse or destroy the signal.
  bool Settle(bool last_look = false);
  // The work's queue is gone.
  void Abandon();

  // The tracker holds a ticket, and so may the entry of an application's signal. The last to let go
  // sends it home.
  void Hold() { holders_.fetch_add(1, std::memory_order_relaxed); }
  void Release();

  hsa_signal_t own_signal() const { return own_signal_; }
  bool borrows() const { return watched_.handle != own_signal_.handle; }
  bool is_barrier() const { return is_barrier_; }
  uint64_t id() const { return id_; }
  // Has the barrier bit, so cannot start before all earlier work on its queue has ended.
  bool waits_for_earlier() const { return waits_for_earlier_; }

  // Once settled. A dispatch's times are GPU ticks, and a copy's are system ticks.
  rocprofd_work_status_t status() const { return static_cast<rocprofd_work_status_t>(status_); }
  uint64_t start() const { return start_; }
  uint64_t end() const { return end_; }

  Ticket* next = nullptr;

 private:
  enum class Phase : uint8_t { kPending, kBeingRead, kSettled };

  bool is_copy() const { return own_signal_.handle == 0; }
  bool BeginReading();
  bool ReadDispatch();
  bool ReadCopy();

  const hsa_signal_t own_signal_;
  AtomicStack<Ticket>& home_;
  hsa_signal_t watched_{};
  uint64_t id_ = 0;
  uint64_t start_ = 0;
  // Until settled: a time that the real end cannot have, left by the signal's previous use.
  uint64_t end_ = 0;
  std::atomic<Phase> phase_ = Phase::kSettled;
  std::atomic<uint8_t> holders_ = 0;
  uint8_t status_ = ROCPROFD_WORK_UNTIMED;
  bool waits_for_earlier_ = false;
  bool is_barrier_ = false;
};
static_assert(sizeof(Ticket) == 64);

}  // namespace rocprofd::agent

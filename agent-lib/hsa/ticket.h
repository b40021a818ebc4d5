// A ticket follows one dispatch, barrier or copy to its end. It belongs to a WorkTracker. The
// submitting thread fills it in, and from then on any thread may settle it.
//
// It watches the signal that the device will complete: its own, or one that it borrows from the
// application. Nobody waits for a ticket, so the application never depends on a thread of ours.
#pragma once

#include <hsa/amd_hsa_signal.h>
#include <hsa/hsa.h>

#include <atomic>
#include <cstdint>

#include "rocprofd/records.h"

namespace rocprofd::agent {

inline amd_signal_t& RawSignal(hsa_signal_t signal) {
  return *reinterpret_cast<amd_signal_t*>(signal.handle);
}
inline int64_t ValueOf(hsa_signal_t signal) {
  return __atomic_load_n(&RawSignal(signal).value, __ATOMIC_ACQUIRE);
}

class alignas(64) Ticket {
 public:
  // One use of a ticket, as the application's signal remembers it. It may outlive that use.
  class Ref {
   public:
    Ref() = default;
    // Returns true once the work is known to have ended. The signal is not looked at again after
    // that.
    bool Settle() const;
    // Works like Settle(), but the signal is about to be reused or destroyed, so this is the last
    // look.
    bool Detach() const;

   private:
    friend class Ticket;
    Ref(Ticket* ticket, uint64_t use) : ticket_(ticket), use_(use) {}

    Ticket* ticket_ = nullptr;
    uint64_t use_ = 0;
  };

  // The submitting thread prepares the ticket before anyone else sees it. After Begin() it
  // watches its own signal, unless one of the next three is called. `id` is that of a dispatch's
  // record, or 0, and `index` is the packet's in its queue.
  void Begin(uint64_t id, uint64_t index, bool waits_for_earlier) {
    id_ = id;
    index_ = index;
    copies_ = 0;
    role_ = waits_for_earlier ? kWaitsForEarlier : 0;
    watched_ = own_signal_;
    end_ = 0;
    method_ = Method::kOwnSignal;
    status_ = ROCPROFD_WORK_UNTIMED;
    state_.store((state_.load(std::memory_order_relaxed) | kFlags) + 1, std::memory_order_relaxed);
  }
  Ref Borrow(hsa_signal_t signal, hsa_signal_value_t value_now);
  Ref BorrowForCopy(hsa_signal_t signal);
  // The signal has room for only one pair of times, so work that shares it gets none. Its end is
  // told by the queue's read index. `signal` may be null.
  Ref Share(hsa_signal_t signal);
  // Says that the ticket follows a barrier packet, which has no record. The ticket's id then holds
  // the time of submission.
  void MarkAsBarrier() { role_ |= kBarrier; }
  // Keeps the end from being reported until Confirm(), which any thread may call.
  void Withhold() { state_.fetch_or(kWithheld, std::memory_order_relaxed); }
  void SetCopies(uint64_t first_id, uint8_t count) {
    first_copy_id_ = first_id;
    copies_ = count;
  }
  void Confirm(bool times_are_right);

  // Whoever harvests calls the following methods. `consumed` says that the read index has passed
  // the packet.
  bool Settle(bool consumed) { return Look(use(), consumed, Afterwards::kKeepWatching); }
  // Settles the ticket whatever the signal shows. It gets `status` unless the signal shows the end.
  void Close(rocprofd_work_status_t status);
  bool is_reportable() const {
    return (state_.load(std::memory_order_acquire) & (kSettled | kWithheld)) == kSettled;
  }
  // Readies its own signal for the next use. Returns false while somebody may yet lower that
  // signal.
  bool TryReset();

  // The signal is null in a ticket for copies, and after TryReset() has had to give the signal up.
  hsa_signal_t own_signal() const { return own_signal_; }
  void set_own_signal(hsa_signal_t signal) { own_signal_ = signal; }
  uint64_t id() const { return id_; }
  uint64_t first_copy_id() const { return first_copy_id_; }
  uint8_t copies() const { return copies_; }
  bool is_barrier() const { return role_ & kBarrier; }
  // The packet has the barrier bit, so it cannot start before all earlier work on its queue has
  // ended.
  bool waits_for_earlier() const { return role_ & kWaitsForEarlier; }
  bool IsBefore(uint64_t read_index) const {
    return static_cast<int32_t>(static_cast<uint32_t>(read_index) - index_) > 0;
  }

  // The results are valid once the ticket is settled. A dispatch's times are GPU ticks, and a
  // copy's are system ticks.
  rocprofd_work_status_t status() const;
  uint64_t start() const { return start_; }
  uint64_t end() const { return end_; }

 private:
  enum class Method : uint8_t { kOwnSignal, kBorrowed, kBorrowedAtZero, kCopy, kReadIndex };
  enum class Afterwards : uint8_t { kKeepWatching, kLetGoOfSignal };

  static constexpr uint8_t kWaitsForEarlier = 1, kBarrier = 2;
  // The rest of `state_` counts the ticket's uses.
  static constexpr uint64_t kBeingRead = 1, kSettled = 2, kWithheld = 4, kWrongTimes = 8;
  static constexpr uint64_t kFlags = 15;

  uint64_t use() const { return state_.load(std::memory_order_relaxed) & ~kFlags; }
  Ref Watch(Method method, hsa_signal_t signal);
  bool Look(uint64_t use, bool consumed, Afterwards afterwards);
  bool BeginReading(uint64_t use);
  void EndReading(bool settled);
  bool HasEnded(bool consumed);
  bool ReadDispatch();
  bool ReadCopy();

  std::atomic<uint64_t> state_ = kSettled;
  hsa_signal_t own_signal_{};
  hsa_signal_t watched_{};
  uint64_t start_ = 0;
  // Until the ticket is settled, this is a time that the real end cannot have, left by the signal's
  // previous use.
  uint64_t end_ = 0;
  uint64_t id_ = 0;
  uint64_t first_copy_id_ = 0;
  uint32_t index_ = 0;  // The low bits of the packet's index.
  uint8_t copies_ = 0;
  uint8_t role_ = 0;
  Method method_ = Method::kReadIndex;
  uint8_t status_ = ROCPROFD_WORK_UNTIMED;
};
static_assert(sizeof(Ticket) == 64);

}  // namespace rocprofd::agent

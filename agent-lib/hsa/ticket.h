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
  // What a ticket stands for, and so which Completions its end brings.
  struct Work {
    uint64_t id = 0;  // Of a dispatch's record, or 0. For a barrier, when it was submitted.
    uint64_t first_copy_id = 0;
    uint32_t index = 0;  // The low bits of the packet's index in its queue.
    uint8_t copies = 0;
    bool is_barrier : 1 = false;
    // It has the barrier bit, so it cannot start before all earlier work on its queue has ended.
    bool waits_for_earlier : 1 = false;
  } __attribute__((packed));

  // One use of a ticket, as the application's signal remembers it. It may outlive that use.
  class Ref {
   public:
    Ref() = default;
    // True once the work is known to have ended. The signal is not looked at again after that.
    bool Settle() const;
    // As Settle(), but the signal is about to be reused or destroyed, so this is the last look.
    bool Detach() const;

   private:
    friend class Ticket;
    Ref(Ticket* ticket, uint64_t use) : ticket_(ticket), use_(use) {}

    Ticket* ticket_ = nullptr;
    uint64_t use_ = 0;
  };

  // These are for the submitting thread, before anyone else sees the ticket. After Begin() it
  // watches its own signal, unless one of the others is called.
  void Begin(const Work& work) {
    work_ = work;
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
  // Keeps the end from being reported until Confirm(), which any thread may call.
  void Withhold() { state_.fetch_or(kWithheld, std::memory_order_relaxed); }
  void SetCopies(uint64_t first_id, uint8_t count) {
    work_.first_copy_id = first_id;
    work_.copies = count;
  }
  void Confirm(bool times_are_right);

  // These are for whoever harvests. `consumed` says that the read index has passed the packet.
  bool Settle(bool consumed) { return Look(use(), consumed, Afterwards::kKeepWatching); }
  // Settles it whatever the signal shows, with `status` if that is not the end.
  void Close(rocprofd_work_status_t status);
  bool is_reportable() const {
    return (state_.load(std::memory_order_acquire) & (kSettled | kWithheld)) == kSettled;
  }
  // Readies its own signal for the next use. False while somebody may yet lower that signal.
  bool TryReset();

  // Null in a ticket for copies, and after TryReset() has had to give the signal up.
  hsa_signal_t own_signal() const { return own_signal_; }
  void set_own_signal(hsa_signal_t signal) { own_signal_ = signal; }
  const Work& work() const { return work_; }

  // Once settled. A dispatch's times are GPU ticks, and a copy's are system ticks.
  rocprofd_work_status_t status() const;
  uint64_t start() const { return start_; }
  uint64_t end() const { return end_; }

 private:
  enum class Method : uint8_t { kOwnSignal, kBorrowed, kBorrowedAtZero, kCopy, kReadIndex };
  enum class Afterwards : uint8_t { kKeepWatching, kLetGoOfSignal };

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
  // Until settled: a time that the real end cannot have, left by the signal's previous use.
  uint64_t end_ = 0;
  Work work_;
  Method method_ = Method::kReadIndex;
  uint8_t status_ = ROCPROFD_WORK_UNTIMED;
};
static_assert(sizeof(Ticket) == 64);

}  // namespace rocprofd::agent

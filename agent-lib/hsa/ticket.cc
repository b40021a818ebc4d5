#include "agent-lib/hsa/ticket.h"

#include <sched.h>

#include "agent-lib/hsa/devices.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::agent {
namespace {

// Device clocks have been seen 200 us away from the host's.
constexpr uint64_t kMaxClockSkewNs = 1'000'000;

uint64_t EndOf(hsa_signal_t signal) {
  return __atomic_load_n(&RawSignal(signal).end_ts, __ATOMIC_ACQUIRE);
}

}  // namespace

bool Ticket::Ref::Settle() const {
  return ticket_ == nullptr || ticket_->Look(use_, /*consumed=*/false, Afterwards::kKeepWatching);
}

bool Ticket::Ref::Detach() const {
  return ticket_ == nullptr || ticket_->Look(use_, /*consumed=*/false, Afterwards::kLetGoOfSignal);
}

Ticket::Ref Ticket::Borrow(hsa_signal_t signal, hsa_signal_value_t value_now) {
  end_ = EndOf(signal);
  return Watch(value_now == 0 ? Method::kBorrowedAtZero : Method::kBorrowed, signal);
}

Ticket::Ref Ticket::BorrowForCopy(hsa_signal_t signal) {
  end_ = abi::BoottimeNs() - kMaxClockSkewNs;
  return Watch(Method::kCopy, signal);
}

Ticket::Ref Ticket::Share(hsa_signal_t signal) {
  if (signal.handle != 0) end_ = EndOf(signal);
  return Watch(Method::kReadIndex, signal);
}

Ticket::Ref Ticket::Watch(Method method, hsa_signal_t signal) {
  method_ = method;
  watched_ = signal;
  return {this, use()};
}

void Ticket::Confirm(bool times_are_right) {
  if (!times_are_right) state_.fetch_or(kWrongTimes, std::memory_order_relaxed);
  state_.fetch_and(~kWithheld, std::memory_order_release);
}

void Ticket::Close(rocprofd_work_status_t status) {
  // Until it is confirmed, nobody can report the ticket and use it again.
  const bool is_withheld = state_.load(std::memory_order_relaxed) & kWithheld;
  if (BeginReading(use())) {
    if (!HasEnded(/*consumed=*/false)) status_ = status;
    EndReading(/*settled=*/true);
  }
  if (is_withheld) Confirm(/*times_are_right=*/false);
}

bool Ticket::TryReset() {
  if (method_ != Method::kOwnSignal) return true;
  if (ValueOf(own_signal_) < 1) {
    RawSignal(own_signal_).end_ts = 0;
    RawSignal(own_signal_).value = 1;
  } else if (EndOf(own_signal_) != 0) {
    return false;  // rocprofiler-sdk has raised it, and lowers it once it has read the times.
  } else {
    own_signal_ = {};  // Its packet was given up, and may yet run on a queue that a tool keeps.
  }
  method_ = Method::kReadIndex;
  return true;
}

rocprofd_work_status_t Ticket::status() const {
  const bool is_wrong = state_.load(std::memory_order_relaxed) & kWrongTimes;
  return is_wrong && status_ == ROCPROFD_WORK_DONE ? ROCPROFD_WORK_UNTIMED
                                                   : static_cast<rocprofd_work_status_t>(status_);
}

bool Ticket::Look(uint64_t use, bool consumed, Afterwards afterwards) {
  if (!BeginReading(use)) return true;
  // A shared signal that is let go at zero has counted all its work down, however the index lags.
  const bool is_counted_down = afterwards == Afterwards::kLetGoOfSignal && watched_.handle != 0 &&
                               method_ == Method::kReadIndex && ValueOf(watched_) < 1 &&
                               EndOf(watched_) != end_;
  const bool ended = is_counted_down || HasEnded(consumed);
  const bool lets_go = !ended && afterwards == Afterwards::kLetGoOfSignal;
  // A copy has no read index to be followed by.
  const bool settled = ended || (lets_go && method_ == Method::kCopy);
  if (lets_go) Watch(Method::kReadIndex, {});
  EndReading(settled);
  return ended;
}

// Keeps the application from destroying a borrowed signal while the harvester reads it. Returns
// false if that use of the ticket is settled.
bool Ticket::BeginReading(uint64_t use) {
  for (uint64_t state = state_.load(std::memory_order_acquire);;) {
    if ((state & ~kFlags) != use || (state & kSettled)) return false;
    if (state & kBeingRead) {
      sched_yield();
      state = state_.load(std::memory_order_acquire);
    } else if (state_.compare_exchange_weak(state, state | kBeingRead, std::memory_order_acquire)) {
      return true;
    }
  }
}

void Ticket::EndReading(bool settled) {
  state_.fetch_xor(kBeingRead | (settled ? kSettled : 0), std::memory_order_release);
}

bool Ticket::HasEnded(bool consumed) {
  if (method_ == Method::kCopy) return ReadCopy();
  if (method_ != Method::kReadIndex) return ReadDispatch();
  // The read index may run ahead of a kernel, so the signal must have been completed by somebody.
  return consumed && (watched_.handle == 0 || EndOf(watched_) != end_ || ValueOf(watched_) < 1);
}

bool Ticket::ReadDispatch() {
  const bool completed = ValueOf(watched_) < (method_ == Method::kBorrowedAtZero ? 0 : 1);
  // The application or another tool may have raised the signal, so a new end time counts too.
  const uint64_t end = EndOf(watched_);
  if (end == end_) return completed;
  start_ = RawSignal(watched_).start_ts;
  end_ = end;
  status_ = ROCPROFD_WORK_DONE;
  return true;
}

bool Ticket::ReadCopy() {
  if (ValueOf(watched_) >= 1) return false;
  hsa_amd_profiling_async_copy_time_t time{};
  if (NEXT(hsa_amd_profiling_get_async_copy_time)(watched_, &time) == HSA_STATUS_SUCCESS &&
      g_devices->SystemTicksToNs(time.end) >= end_) {
    start_ = time.start;
    end_ = time.end;
    status_ = ROCPROFD_WORK_DONE;
  }
  return true;
}

}  // namespace rocprofd::agent

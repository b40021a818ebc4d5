#include "agent-lib/hsa/ticket.h"

#include <sched.h>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/runtime.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::agent {
namespace {

// Device clocks have been seen 200 us away from the host's.
constexpr uint64_t kMaxClockSkewNs = 1'000'000;

uint64_t EndOf(hsa_signal_t signal) {
  return __atomic_load_n(&RawSignal(signal).end_ts, __ATOMIC_ACQUIRE);
}

}  // namespace

void Ticket::WatchOwnSignal(uint64_t id, bool waits_for_earlier) {
  watched_ = own_signal_;
  id_ = id;
  end_ = 0;
  waits_for_earlier_ = waits_for_earlier;
  is_barrier_ = false;
  status_ = ROCPROFD_WORK_UNTIMED;
  holders_.store(1, std::memory_order_relaxed);
  phase_.store(Phase::kPending, std::memory_order_relaxed);
}

void Ticket::Borrow(hsa_signal_t signal, uint64_t id, bool waits_for_earlier) {
  WatchOwnSignal(id, waits_for_earlier);
  watched_ = signal;
  end_ = is_copy() ? abi::BoottimeNs() - kMaxClockSkewNs : EndOf(signal);
}

bool Ticket::Settle(bool last_look) {
  if (!BeginReading()) return true;
  const bool settled = (is_copy() ? ReadCopy() : ReadDispatch()) || last_look;
  phase_.store(settled ? Phase::kSettled : Phase::kPending, std::memory_order_release);
  return settled;
}

void Ticket::Abandon() {
  if (Settle() || !BeginReading()) return;
  status_ = ROCPROFD_WORK_COMPLETION_NOT_SEEN;
  phase_.store(Phase::kSettled, std::memory_order_release);
}

void Ticket::Release() {
  if (holders_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (!borrows()) {  // Here, so that the next submitter need not touch the signal.
    RawSignal(own_signal_).end_ts = 0;
    RawSignal(own_signal_).value = 1;
  }
  home_.Push(this);
}

// Keeps the application from destroying a borrowed signal while the harvester reads it. False if
// the ticket is settled.
bool Ticket::BeginReading() {
  for (;; sched_yield()) {
    Phase phase = Phase::kPending;
    if (phase_.compare_exchange_strong(phase, Phase::kBeingRead, std::memory_order_acquire))
      return true;
    if (phase == Phase::kSettled) return false;
  }
}

bool Ticket::ReadDispatch() {
  const bool completed = ValueOf(watched_) < 1;
  const uint64_t end = EndOf(watched_);
  const bool stamped = end != end_;
  // The application may raise its signal again, so a new end time counts too. Our own must not be
  // reused before the device's decrement has landed.
  if (!completed && !(stamped && borrows())) return false;
  if (stamped) {
    start_ = RawSignal(watched_).start_ts;
    end_ = end;
    status_ = ROCPROFD_WORK_DONE;
  }
  return true;
}

bool Ticket::ReadCopy() {
  if (ValueOf(watched_) >= 1) return false;
  hsa_amd_profiling_async_copy_time_t time{};
  if (NEXT(hsa_amd_profiling_get_async_copy_time)(watched_, &time) == HSA_STATUS_SUCCESS &&
      g_runtime->devices.SystemTicksToNs(time.end) >= end_) {
    start_ = time.start;
    end_ = time.end;
    status_ = ROCPROFD_WORK_DONE;
  }
  return true;
}

}  // namespace rocprofd::agent

#include "agent-lib/hsa/app_signals.h"

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/runtime.h"
#include "agent-lib/log.h"

namespace rocprofd::agent {

constinit HandleMap<AppSignals::Use> AppSignals::uses_by_handle_;

void AppSignals::InstallHooks() {
  HOOK(hsa_signal_destroy, [](hsa_signal_t signal) {
    g_runtime->signals.BeforeDestroy(signal);
    return NEXT(hsa_signal_destroy)(signal);
  });
  // The other two stores may ring a doorbell, so Queues hooks them.
  HOOK(hsa_signal_silent_store_relaxed, [](hsa_signal_t signal, hsa_signal_value_t value) {
    g_runtime->signals.BeforeStore(signal);
    NEXT(hsa_signal_silent_store_relaxed)(signal, value);
  });
  HOOK(hsa_signal_silent_store_screlease, [](hsa_signal_t signal, hsa_signal_value_t value) {
    g_runtime->signals.BeforeStore(signal);
    NEXT(hsa_signal_silent_store_screlease)(signal, value);
  });
  HOOK(hsa_amd_profiling_get_dispatch_time,
       [](hsa_agent_t agent, hsa_signal_t signal, hsa_amd_profiling_dispatch_time_t* time) {
         return g_runtime->signals.GetDispatchTime(agent, signal, time);
       });
}

AppSignals::Plan AppSignals::Watch(hsa_signal_t signal, Ticket& ticket, uint64_t id,
                                   bool waits_for_earlier, bool can_move) {
  Use* use = FindOrAdd(signal);
  if (use == nullptr) return Plan::kLeaveUntimed;
  const std::lock_guard lock(use->mutex);
  const bool earlier_use_ended = use->ticket == nullptr || use->ticket->Settle();
  RetireLocked(*use);

  const bool alone = earlier_use_ended && ValueOf(signal) == 1;
  if (!alone && !can_move) return Plan::kLeaveUntimed;
  const bool borrow = alone && !(use->was_shared && can_move);
  if (borrow) {
    ticket.Borrow(signal, id, waits_for_earlier);
  } else {
    ticket.WatchOwnSignal(id, waits_for_earlier);
  }
  ticket.Hold();
  use->ticket = &ticket;
  return borrow ? Plan::kBorrow : Plan::kMoveToBarrier;
}

void AppSignals::BeforeDestroy(hsa_signal_t signal) {
  Use* use = Find(signal);
  if (use == nullptr) return;
  Retire(*use);
  const std::lock_guard lock(mutex_);
  uses_by_handle_.Erase(signal.handle);
  Guarded([&] { spare_uses_.push_back(use); });
}

void AppSignals::OnShutDown() {
  const std::lock_guard lock(mutex_);
  any_ = false;
  for (Use& use : uses_) {
    Retire(use);
    uses_by_handle_.Erase(use.signal.handle);
  }
}

AppSignals::Use* AppSignals::FindOrAdd(hsa_signal_t signal) {
  Use* use = Find(signal);
  if (use != nullptr) return use;
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    use = Find(signal);
    if (use != nullptr) return;
    if (spare_uses_.empty()) spare_uses_.push_back(&uses_.emplace_back());
    Use* spare = spare_uses_.back();
    spare->signal = signal;
    spare->was_shared = false;
    any_ = true;
    if (!uses_by_handle_.Insert(signal.handle, spare)) return;
    spare_uses_.pop_back();
    use = spare;
  });
  return use;
}

void AppSignals::SettleIfEnded(Use& use) {
  const std::lock_guard lock(use.mutex);
  if (use.ticket != nullptr) use.ticket->Settle();
}

void AppSignals::Retire(Use& use) {
  const std::lock_guard lock(use.mutex);
  RetireLocked(use);
}

void AppSignals::RetireLocked(Use& use) {
  Ticket* ticket = std::exchange(use.ticket, nullptr);
  if (ticket == nullptr) return;
  if (ticket->borrows() && !ticket->Settle()) {
    // It was shared after all, and this work's times will be overwritten. Never borrow it again.
    ticket->Settle(/*last_look=*/true);
    use.was_shared = true;
  }
  ticket->Release();
}

// A signal that we moved holds its barrier's times. The application means its kernel's.
hsa_status_t AppSignals::GetDispatchTime(hsa_agent_t agent, hsa_signal_t signal,
                                         hsa_amd_profiling_dispatch_time_t* time) {
  Use* use = Find(signal);
  if (use == nullptr) return NEXT(hsa_amd_profiling_get_dispatch_time)(agent, signal, time);
  const std::lock_guard lock(use->mutex);
  Ticket* ticket = use->ticket;
  const bool moved = ticket != nullptr && !ticket->borrows() && ticket->Settle();
  return NEXT(hsa_amd_profiling_get_dispatch_time)(agent, moved ? ticket->own_signal() : signal,
                                                   time);
}

}  // namespace rocprofd::agent

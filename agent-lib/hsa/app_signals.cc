#include "agent-lib/hsa/app_signals.h"

#include <utility>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {

constinit HandleMap<AppSignals::Use> AppSignals::uses_by_handle_;

void AppSignals::InstallHooks() {
  g_app_signals = this;
  HOOK(hsa_signal_destroy, [](hsa_signal_t signal) {
    g_app_signals->BeforeDestroy(signal);
    return NEXT(hsa_signal_destroy)(signal);
  });
  // The other two stores may ring a doorbell, so Queues hooks them.
  HOOK(hsa_signal_silent_store_relaxed, [](hsa_signal_t signal, hsa_signal_value_t value) {
    g_app_signals->BeforeStore(signal);
    NEXT(hsa_signal_silent_store_relaxed)(signal, value);
  });
  HOOK(hsa_signal_silent_store_screlease, [](hsa_signal_t signal, hsa_signal_value_t value) {
    g_app_signals->BeforeStore(signal);
    NEXT(hsa_signal_silent_store_screlease)(signal, value);
  });
}

void AppSignals::WatchPacket(hsa_signal_t signal, Ticket& ticket, bool may_start_at_zero) {
  Use* use = FindOrAdd(signal);
  if (use == nullptr) {
    ticket.Share({});  // We would not hear of the signal's destruction.
    return;
  }
  const std::lock_guard lock(use->mutex);
  // The value is read first: if it is 1, every earlier sharer has left its times, and no other can.
  const hsa_signal_value_t value = ValueOf(signal);
  const bool earlier_use_ended = use->latest.Detach();
  const bool is_alone = earlier_use_ended && (value == 1 || (value == 0 && may_start_at_zero));
  use->latest = is_alone ? ticket.Borrow(signal, value) : ticket.Share(signal);
}

bool AppSignals::WatchCopy(hsa_signal_t signal, Ticket& ticket) {
  Use* use = FindOrAdd(signal);
  if (use == nullptr) return false;
  const std::lock_guard lock(use->mutex);
  const bool is_one = ValueOf(signal) == 1;
  const bool is_alone = use->latest.Detach() && is_one;
  use->latest = is_alone ? ticket.BorrowForCopy(signal) : Ticket::Ref();
  return is_alone;
}

void AppSignals::BeforeDestroy(hsa_signal_t signal) {
  Use* use = Find(signal);
  if (use == nullptr) return;
  Detach(*use);
  const std::lock_guard lock(mutex_);
  uses_by_handle_.Erase(signal.handle);
  Guarded([&] { spare_uses_.push_back(use); });
}

void AppSignals::OnShutDown() {
  const std::lock_guard lock(mutex_);
  any_ = false;
  for (Use& use : uses_) {
    Detach(use);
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
    any_ = true;
    if (!uses_by_handle_.Insert(signal.handle, spare)) return;
    spare_uses_.pop_back();
    use = spare;
  });
  return use;
}

void AppSignals::SettleIfEnded(Use& use) {
  const std::lock_guard lock(use.mutex);
  // A ticket that shares the signal would learn of its end only at the next harvest.
  if (ValueOf(use.signal) < 1 || use.latest.Settle()) std::exchange(use.latest, {}).Detach();
}

void AppSignals::Detach(Use& use) {
  const std::lock_guard lock(use.mutex);
  std::exchange(use.latest, {}).Detach();
}

}  // namespace rocprofd::agent

// The application's completion signals that traced work has used. It belongs to the Runtime, and
// runs on the application's threads.
//
// Such a signal always stays in its packet, so it is the device that completes it. If it has one
// use at a time, a ticket reads its timestamps before the application resets, reuses or destroys
// it. One that several dispatches share has room for only one pair of times, so they get none.
#pragma once

#include <hsa/hsa_ext_amd.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "agent-lib/hsa/handle_map.h"
#include "agent-lib/hsa/ticket.h"

namespace rocprofd::agent {

class AppSignals {
 public:
  void InstallHooks();

  // Makes `ticket` follow the packet that is about to be submitted with `signal`. rocprofiler-sdk
  // lets the signals of its intercept queues count down from 0, which `may_start_at_zero` allows.
  void WatchPacket(hsa_signal_t signal, Ticket& ticket, bool may_start_at_zero);
  // Works like WatchPacket(), for a copy. Returns false if the copy shares its signal, and so
  // cannot be followed.
  bool WatchCopy(hsa_signal_t signal, Ticket& ticket);

  void BeforeStore(hsa_signal_t signal) {
    if (Use* use = Find(signal)) SettleIfEnded(*use);
  }
  // Called before work that we do not follow is submitted with it.
  void BeforeOtherUse(hsa_signal_t signal) {
    if (Use* use = Find(signal)) Detach(*use);
  }
  void BeforeDestroy(hsa_signal_t signal);
  void OnShutDown();

 private:
  struct Use {
    std::mutex mutex;  // Among the application's threads only.
    hsa_signal_t signal{};
    Ticket::Ref latest;
  };

  Use* Find(hsa_signal_t signal) const {
    return any_.load(std::memory_order_relaxed) ? uses_by_handle_.Find(signal.handle) : nullptr;
  }
  Use* FindOrAdd(hsa_signal_t signal);
  static void SettleIfEnded(Use& use);
  static void Detach(Use& use);

  static HandleMap<Use> uses_by_handle_;
  std::atomic<bool> any_ = false;
  std::mutex mutex_;
  std::deque<Use> uses_;
  std::vector<Use*> spare_uses_;
};

// The instance whose hooks are installed.
constinit inline AppSignals* g_app_signals = nullptr;

}  // namespace rocprofd::agent

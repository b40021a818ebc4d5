#pragma once

#include <hsa/hsa_ext_amd.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "agent-lib/hsa/handle_map.h"
#include "agent-lib/hsa/ticket.h"

namespace rocprofd::agent {

// The application's completion signals that traced work has used.
//
// A signal with one use at a time stays in its packet, and the ticket reads its timestamps before
// the application resets, reuses or destroys it. A signal that several dispatches share has room
// for only one pair of times; so each gets the ticket's own signal, and a barrier after it
// completes the application's. Either way it is the device that completes it.
class AppSignals {
 public:
  enum class Plan {
    kBorrow,
    kMoveToBarrier,
    kLeaveUntimed,  // The ticket has not been used.
  };

  static void InstallHooks();

  // Sets the ticket to watch the work that is about to be submitted with `signal`. `can_move`
  // says whether a barrier may follow that work.
  Plan Watch(hsa_signal_t signal, Ticket& ticket, uint64_t id, bool waits_for_earlier,
             bool can_move);

  void BeforeStore(hsa_signal_t signal) {
    if (Use* use = Find(signal)) SettleIfEnded(*use);
  }
  // Before work that we do not trace is submitted with it.
  void BeforeOtherUse(hsa_signal_t signal) {
    if (Use* use = Find(signal)) Retire(*use);
  }
  void BeforeDestroy(hsa_signal_t signal);
  void OnShutDown();

 private:
  struct Use {
    std::mutex mutex;  // Among the application's threads only.
    hsa_signal_t signal{};
    Ticket* ticket = nullptr;  // The latest.
    bool was_shared = false;
  };

  Use* Find(hsa_signal_t signal) const {
    return any_.load(std::memory_order_relaxed) ? uses_by_handle_.Find(signal.handle) : nullptr;
  }
  Use* FindOrAdd(hsa_signal_t signal);
  static void SettleIfEnded(Use& use);
  static void Retire(Use& use);
  static void RetireLocked(Use& use);
  hsa_status_t GetDispatchTime(hsa_agent_t agent, hsa_signal_t signal,
                               hsa_amd_profiling_dispatch_time_t* time);

  static HandleMap<Use> uses_by_handle_;
  std::atomic<bool> any_ = false;
  std::mutex mutex_;
  std::deque<Use> uses_;
  std::vector<Use*> spare_uses_;
};

}  // namespace rocprofd::agent

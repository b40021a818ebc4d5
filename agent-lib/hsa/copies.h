#pragma once

#include <hsa/hsa.h>

#include <mutex>

#include "agent-lib/hsa/app_signals.h"
#include "agent-lib/hsa/work_tracker.h"

namespace rocprofd::agent {

// Records asynchronous memory copies. Their device times come from the application's own signal.
class Copies {
 public:
  static void InstallHooks();

  Copies(const Devices& devices, AppSignals& signals)
      : devices_(devices), signals_(signals), tracker_(ROCPROFD_KIND_MEMORY_COPY, devices) {}

  WorkTracker& tracker() { return tracker_; }

 private:
  // `submit` makes the call.
  template <typename Submit>
  hsa_status_t Copy(hsa_agent_t from, hsa_agent_t to, uint64_t bytes, hsa_signal_t signal,
                    Submit submit);
  rocprofd_copy_t Describe(hsa_agent_t from, hsa_agent_t to, uint64_t bytes) const;
  Ticket* Watch(hsa_signal_t signal, uint64_t id);
  hsa_status_t SetTiming(bool for_application, bool wanted);

  const Devices& devices_;
  AppSignals& signals_;
  std::mutex mutex_;  // Among the application's threads only.
  WorkTracker tracker_;
  // The runtime has one switch for the whole process, which the application and we share.
  bool application_wants_times_ = false;
  std::atomic<bool> we_want_times_ = false;
};

}  // namespace rocprofd::agent

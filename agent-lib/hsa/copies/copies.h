// Records the copies that the application asks the runtime for. It belongs to the Runtime, and runs
// on the threads that ask. The device's times come from the application's own signal.
#pragma once

#include <hsa/hsa.h>

#include <mutex>
#include <span>

#include "agent-lib/hsa/app_signals.h"
#include "agent-lib/hsa/copies/copy_operation.h"
#include "agent-lib/hsa/work_tracker.h"

namespace rocprofd::agent {

class Copies {
 public:
  void InstallHooks();

  // `has_earlier_tool` says that a tool lies below the agent, which may have switched the timing of
  // copies on.
  Copies(const Devices& devices, AppSignals& signals, bool has_earlier_tool)
      : devices_(devices),
        signals_(signals),
        tracker_(devices, /*gpu=*/{}),
        has_earlier_tool_(has_earlier_tool) {}

  WorkTracker& tracker() { return tracker_; }

 private:
  // In Copy() and CopyBatch(), `submit` makes the runtime's call.
  template <typename Submit>
  hsa_status_t Copy(Transfers::End source, Transfers::End destination, uint64_t bytes,
                    hsa_signal_t signal, Submit submit);
  template <typename Submit>
  hsa_status_t CopyBatch(std::span<const CopyOperation> operations, Submit submit);

  bool IsWanted();
  hsa_status_t SetTiming(bool for_application, bool wanted);
  Ticket* Watch(hsa_signal_t signal);
  static void Record(const rocprofd_work_t& call, const Transfers& transfers, Ticket* ticket);

  const Devices& devices_;
  AppSignals& signals_;
  std::mutex mutex_;  // Among the application's threads only.
  WorkTracker tracker_;
  // The runtime has one switch for the whole process, which the application and we share.
  const bool has_earlier_tool_;
  bool application_wants_times_ = false;
  std::atomic<bool> we_want_times_ = false;
};

}  // namespace rocprofd::agent

// Takes a snapshot in the owner's name when a process has a GPU fault, ends with work in flight, or
// has a dispatch that stalls. main() owns it, on the event loop's thread.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "daemon/sessions/session_starter.h"

namespace rocprofd::daemon {

class AutoSnapshots final : private Processes::Observer {
 public:
  AutoSnapshots(Services& services, Processes& processes, SessionStarter& starter);
  ~AutoSnapshots() override { processes_.RemoveObserver(*this); }

  // The flight recorder wakes the loop often enough for this.
  void Tick(uint64_t now_ns);
  // It is not idle while a worker is starting a snapshot, which needs the loop.
  bool is_idle() const { return starting_ == 0; }

 private:
  struct Stalls {
    uint64_t next_look_ns = 0;
    uint64_t last_saved_ns = 0;
  };

  void OnEnded(Process& process) override;
  void OnForgotten(const Process& process, bool) override;

  // Saves a snapshot and returns true if the process has a fault of at least that age, for which
  // none has been taken.
  bool SaveGpuFault(Process& process, uint64_t min_age_ns);
  void LookForStall(Process& process);
  void Save(Process& process, uint64_t last_ns, const std::string& what);
  absl::Status CheckRate(const Tenant& owner);

  Services& services_;
  Processes& processes_;
  SessionStarter& starter_;
  const FlightRecorderOptions& options_;
  std::map<uint64_t, Stalls> stalls_;  // By process key.
  std::set<uint64_t> saved_faults_;    // It holds the keys of the faults' processes.
  const uint64_t began_ns_;            // An earlier daemon has dealt with earlier faults.
  std::deque<std::pair<uint64_t, Tenant>> recent_saves_;
  uint64_t next_tick_ns_ = 0;
  size_t starting_ = 0;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon

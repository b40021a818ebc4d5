// Keeps the processes' histories within their tenants' quotas and in the state directory, and knows
// what the histories as a whole lack. main() owns it, on the event loop's thread. The rings
// themselves are part of each process's model.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "daemon/process/history_files.h"
#include "daemon/process/processes.h"

namespace rocprofd::daemon {

class FlightRecorder final : private Processes::Observer {
 public:
  // Says that one of a tenant's processes may be missing from the histories. Nothing more is known
  // of that process.
  struct Absence {
    Tenant owner;
    uint64_t ended_ns;
    bool was_never_met;  // Otherwise it was forgotten early, for lack of room.
  };

  FlightRecorder(Services& services, Processes& processes);
  ~FlightRecorder() override { processes_.RemoveObserver(*this); }

  // Takes over what earlier daemons stored. `is_restart` says that a daemon has used the state
  // directory.
  void Recover(bool is_restart);

  // Returns each account's latest absence of each sort, for as long as the process would have been
  // kept.
  std::vector<Absence> Absences() const;
  // When no daemon was recording, oldest first.
  const std::vector<Interval>& downtimes() const { return downtimes_; }
  // When the first daemon of this boot began to record.
  uint64_t since_ns() const { return since_ns_; }
  uint64_t keep_ns() const { return options_.keep_ns; }

  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);
  // Stops tracing. Once the agents have answered or had their time, Tick() stores the last
  // checkpoints, and then has_stopped() is true.
  void ShutDown();
  bool has_stopped() const { return has_stopped_; }

 private:
  struct Stored {
    Stored(Services& services, const Tenant& owner, std::shared_ptr<HistoryFiles> its_files)
        : files(std::move(its_files)), disk(services.ledger, owner, Resource::kDisk) {}

    std::shared_ptr<HistoryFiles> files;
    Ledger::Charge disk;
    uint64_t revision = 0;
    uint64_t saved_ns = 0;
    uint64_t next_ns = 0;
    // This token lives while a checkpoint is on its way to the disk.
    std::weak_ptr<void> writing;
  };

  void OnForgotten(const Process& process, bool is_early) override;
  void OnMissed(pid_t pid, const Tenant& owner) override;

  void RecoverRecorder(bool is_restart, const v1::ClockPair& now);
  Stored& StoredOf(const Process& process);
  void SaveIfDue(Process& process, uint64_t now_ns);
  void Save(const Process& process, std::shared_ptr<void> writing);
  void SaveRecorder(uint64_t complete_until_ns);
  void MakeRoomFor(const Tenant& tenant);
  uint64_t FinishShutDown(uint64_t now_ns);

  Services& services_;
  Processes& processes_;
  const FlightRecorderOptions options_;
  const std::string directory_;
  std::map<uint64_t, Stored> stored_;  // By process key.
  std::map<std::pair<std::string, bool>, Absence> absences_;
  std::vector<Interval> downtimes_;
  uint64_t since_ns_ = 0;
  uint64_t next_tick_ns_ = 0;
  uint64_t next_recorder_save_ns_ = 0;
  std::optional<uint64_t> shut_down_ns_;
  std::vector<std::pair<std::shared_ptr<Process>, Process::Sync>> last_syncs_;
  bool has_stopped_ = false;
};

}  // namespace rocprofd::daemon

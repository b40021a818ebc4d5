#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/flight/agentless_processes.h"
#include "daemon/flight/history.h"
#include "daemon/flight/process_index.h"
#include "daemon/options.h"
#include "daemon/producers/producers.h"

namespace rocprofd::daemon {

// Keeps a History of every process that has or lately had an agent, if the operator asks for that.
class FlightRecorder {
 public:
  // Starts a snapshot in the name of `process`. `why` becomes its stop message.
  using Save = absl::FunctionRef<absl::Status(
      const ProcessIdentity& process, const v1::SessionConfig& config, const std::string& why)>;

  FlightRecorder(const FlightRecorderOptions& options, Producers& producers);

  // Learns from `state_dir` what an earlier daemon had, if this one `is_restart`.
  void Recover(const std::string& state_dir, bool is_restart, Worker& disk);
  // For an agent that was turned away, or whose process ended before it could be greeted.
  void OnMissed(const Tenant& owner);

  bool enabled() const { return options_.enabled; }
  // Of living and ended processes, in the order in which they came.
  const std::vector<std::shared_ptr<History>>& histories() const { return histories_; }
  // The latest first.
  std::vector<const ProcessIdentity*> EndedProcesses() const;
  // Whose ended processes it would still have, were there not so many. One for each account.
  std::vector<Tenant> OwnersOfForgotten() const { return OwnersIn(last_forgotten_); }
  // Likewise, had it met them.
  std::vector<Tenant> OwnersOfMissed() const { return OwnersIn(last_missed_); }
  // Those that it would still have, had the daemon not been restarted or had they had an agent.
  std::vector<const LostProcess*> Lost() const;
  // Brings that up to date.
  void LookForAgentless(uint64_t now_ns);
  // When it took over from an earlier daemon, if it did.
  std::optional<uint64_t> restarted_ns() const { return restarted_ns_; }
  uint64_t keep_ns() const { return options_.keep_ns; }

  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns, Save save);
  // Brings the list of its processes on disk up to date.
  void ShutDown();

 private:
  struct Forgotten {
    Tenant owner;
    uint64_t ended_ns;
  };

  static std::vector<Tenant> OwnersIn(const std::map<std::string, Forgotten>& by_account);

  void Record(Producer& producer);
  void SaveMishaps(History& history, uint64_t now_ns, Save save);
  bool MaySave(const Tenant& tenant, uint64_t now_ns);
  void ForgetEnded(uint64_t now_ns);
  void MakeRoomFor(const History& crowded);

  const FlightRecorderOptions options_;
  const Producers& producers_;
  Ledger& ledger_;
  capture::ColumnEncoder encoder_;
  std::vector<std::shared_ptr<History>> histories_;
  std::map<std::string, Forgotten> last_forgotten_;  // By account.
  std::map<std::string, Forgotten> last_missed_;     // Likewise.
  AgentlessProcesses agentless_{options_.keep_ns};
  std::optional<ProcessIndex> index_;
  std::optional<uint64_t> restarted_ns_;
  std::deque<std::pair<uint64_t, Tenant>> recent_saves_;  // With their times.
  uint64_t next_tick_ns_ = 0;
};

}  // namespace rocprofd::daemon

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <ranges>
#include <set>

#include "daemon/producers/producers.h"
#include "daemon/sessions/recording.h"

namespace rocprofd::daemon {

// A session's processes: those that it records, and those that it should have recorded.
class Roster {
 public:
  static constexpr size_t kMaxProcesses = 10'000;

  // Unless the session `needs_agents`, a process without one lacks nothing. `on_full` is called for
  // each process that is past the limit.
  Roster(RecordingContext& context, bool needs_agents, std::function<void()> on_full)
      : context_(context), needs_agents_(needs_agents), on_full_(std::move(on_full)) {}

  // These three return null if the roster is full, and the last two also if the process is not the
  // session's.
  Recording* Add(const v1::Process& process);
  Recording* AddWithAgent(Producer& producer);
  Recording* FindOrAddSampled(const ProcessIdentity& identity);

  // One whose agent was turned away, or ended before it could be greeted.
  void AddMissed(pid_t pid, const Tenant& owner);
  // Notes the session's GPU processes whose present program has never had an agent.
  void LookForMissing(const Producers& producers);
  // A cheaper look, which passes over the processes that the last ones have judged.
  void LookForNewMissing(const Producers& producers);
  // Keeps one from counting as missing.
  void MarkSeen(const ProgramId& program) { seen_.insert(program); }
  // Notes in their accounts which processes have died.
  void LookForDeaths();

  // A range of Recording&.
  auto recordings() const {
    return recordings_ |
           std::views::transform([](auto& entry) -> Recording& { return *entry.second; });
  }
  Recording& at(uint64_t process_key) const { return *recordings_.at(process_key); }
  size_t size() const { return recordings_.size(); }

  // Adds an account for each process, in the order of their pids.
  void Describe(v1::Completeness& completeness) const;

 private:
  // A process that has not been seen to end. Its death belongs to the last program that it ran.
  struct Watched {
    std::shared_ptr<EndWatch> watch;
    ProgramId program;
    Recording* recording;  // Null if the program is among the missing.
  };

  RecordingContext& context_;
  const bool needs_agents_;
  const std::function<void()> on_full_;
  std::map<uint64_t, std::unique_ptr<Recording>> recordings_;  // By process key.
  std::map<ProcessId, Recording*> by_id_;  // Null for a sampled one that is not the session's.
  std::set<ProgramId> seen_;
  std::set<pid_t> judged_;
  std::map<ProcessId, Watched> watched_;
  // One that is still inside hsa_init may yet leave this.
  std::map<ProgramId, v1::ProcessAccount> missing_;
  size_t missed_ = 0;
};

}  // namespace rocprofd::daemon

// A session from its creation until its last record is stored. The registry of sessions owns it, on
// the event loop's thread, and it runs in its owner's share of that. No state waits long for an
// agent, whose process may be stopped.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/sessions/source.h"

namespace rocprofd::daemon {

// All that a session is made of. Workers prepare it, so that the loop need only start it.
struct SessionPlan {
  v1::StoredSession state;  // With the id, the owner and a normalized config.
  Tenant owner;
  v1::Node node;
  Selector selector;
  KernelChoice kernels;
  abi::Probes probes;
  SessionNeeds needs;
  std::vector<std::unique_ptr<Source>> sources;
};

// What outlasts a session's running.
struct SessionResources {
  std::shared_ptr<BlockLog> log;
  Ledger::Charge memory;
  Ledger::Charge disk;
};

class Session {
 public:
  // A session goes through these states in order. Stop() moves it on from either of the first two.
  enum class State {
    kWaiting,  // It waits for its time, and for its sources' leases.
    kRunning,
    kStoppingSources,  // The sources deliver their last records.
    kFlushingAgents,   // The agents report what has ended, and the kernel who else was there.
    kFiltering,        // The last dispatches wait for the kernel filter.
    kFinished,
  };

  // The plan's sources have been acquired.
  Session(Services& services, Processes& processes, SessionPlan plan, SessionResources& resources);

  State state() const { return state_; }
  // Has it do what is due.
  void Wake() { task_.Wake(); }

  // Calls `done`, in a later turn, when the agents have set their probes and reported all that has
  // ended, or have had their time to.
  void Sync(std::function<void()> done);
  // Publishes all that has arrived, in one buffer or in all. Returns each buffer's offset.
  std::vector<uint64_t> Flush(std::optional<size_t> buffer);
  void DestroyBuffer(size_t buffer);
  // The first reason stands.
  void Stop(v1::StopReason reason, std::string_view message);

  v1::StoredSession Describe() const;
  uint64_t dropped() const;

 private:
  struct PendingSync {
    uint64_t deadline_ns;
    std::function<void()> done;
  };

  uint64_t Run(const CpuBudget& budget);
  // Each of these methods does what is due in one state, and may move on to the next.
  void Wait(uint64_t now_ns);
  void Record(uint64_t now_ns);
  void StopSources(uint64_t now_ns);
  void FlushAgents(uint64_t now_ns);
  void Filter(uint64_t now_ns);

  bool AgentsHaveAnswered() const;
  void FinishSyncs(uint64_t now_ns);
  void CheckSubjects();
  void CheckStorage();
  void Charge(uint64_t now_ns);
  void ChargeMemory(uint64_t bytes_of_sources);
  void Save();

  Services& services_;
  Processes& processes_;
  SessionResources& resources_;
  v1::StoredSession stored_;
  const v1::Node node_;
  const SessionNeeds needs_;
  SessionStore store_;
  RecordingContext context_;
  Roster roster_;
  SourceContext source_context_;
  std::vector<std::unique_ptr<Source>> sources_;

  State state_ = State::kWaiting;
  const uint64_t begin_at_ns_;
  uint64_t deadline_ns_ = kNever;  // The current state ends by then.
  std::weak_ptr<void> refresh_;
  std::deque<PendingSync> syncs_;
  bool is_looking_at_named_ = false;
  uint64_t next_check_ns_ = 0;
  uint64_t next_charge_ns_ = 0;
  uint64_t lease_charged_until_ns_ = 0;  // It is 0 while the session has no lease.
  uint64_t next_save_ns_ = 0;
  size_t saved_processes_ = 0;
  Lifetime lifetime_;
  TenantScheduler::Task task_;
};

}  // namespace rocprofd::daemon

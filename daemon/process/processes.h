// The registry of the node's GPU processes: those with an agent, those without, and those that have
// ended but are still of interest. main() owns it, on the event loop's thread.
#pragma once

#include <map>
#include <memory>
#include <ranges>
#include <set>
#include <vector>

#include "daemon/host/host_monitor.h"
#include "daemon/process/process.h"

namespace rocprofd::daemon {

class Processes {
 public:
  class Observer {
   public:
    virtual ~Observer() = default;

    // Its agent has connected, or it has none and has begun to use a GPU. A subscriber that is
    // added now is in time for the program's first call.
    virtual void OnProcess(Process&) {}
    // The process seemed to have no agent, and now its agent has connected as another Process.
    virtual void OnSuperseded(const Process&) {}
    virtual void OnEnded(Process&) {}
    // `is_early` says that the process would still be kept if there were room.
    virtual void OnForgotten(const Process&, bool /*is_early*/) {}
    // Reports an agent that is past a limit, or whose process ended before we could greet it.
    virtual void OnMissed(pid_t, const Tenant&) {}
  };

  explicit Processes(Services& services);

  void AddObserver(Observer& observer) { observers_.push_back(&observer); }
  void RemoveObserver(Observer& observer) { std::erase(observers_, &observer); }

  void Accept(UniqueFd socket, ProcessIdentity identity);
  void OnMissed(pid_t pid, const Tenant& owner);
  // Adds a process that an earlier daemon knew.
  void Restore(ProcessModel model);
  // Returns a process whose waves have been seen on a GPU.
  Process& FindOrAddSampled(const ProcessIdentity& identity, uint32_t gpu_id);

  // Returns a range of Process&. A process stays in it while anybody else holds a pointer to it.
  auto all() const {
    return by_key_ | std::views::transform([](auto& entry) -> Process& { return *entry.second; });
  }
  Process* Find(uint64_t key) const;
  // The program that a process runs now, or null.
  Process* FindRunning(const ProcessId& id) const;
  bool MayYetConnect(const Process& process) const;
  HostMonitor& host() { return host_; }
  // Sums the dropped records of all the agents that have ever connected.
  double dropped_untrusted() const;

  // No event tells of a process without an agent. While the result lives, the registry looks for
  // them so often that only one whose queues last less than 20 ms is overlooked.
  std::shared_ptr<void> WatchClosely();
  // Brings what `viewer` may see up to date with the kernel.
  void Refresh(const Tenant& viewer, const DoneToken& token);
  // Returns the processes that `viewer` may see, in order of pid.
  std::vector<ProcessInfo> List(const Tenant& viewer) const;
  // Calls Refresh() from any thread but the loop's, and waits for at most 2 s.
  void AwaitRefresh(const Tenant& viewer);

  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);

 private:
  void Greet(Greeting greeting);
  void Admit(Greeting greeting);
  Process& Add(ProcessModel model, std::shared_ptr<ProcessWatch> watch);
  ProcessModel NewModel(ProcessIdentity identity, uint64_t instance) const;
  Process& AddWithoutAgent(ProcessIdentity identity, std::shared_ptr<ProcessWatch> watch);
  void OnFound(ProcessIdentity identity, std::shared_ptr<ProcessWatch> watch,
               const ProcessStatus& status);
  std::set<pid_t> KnownPids() const;
  void OnChange(Process& process, Process::Change change);
  void LookAtAll(bool unconnected, bool traced);
  // Returns when it is due again.
  uint64_t ForgetExpired(uint64_t now_ns);
  void Forget(uint64_t key, bool is_early);

  Services& services_;
  const uint64_t began_ns_;
  std::vector<Observer*> observers_;
  std::map<uint64_t, std::shared_ptr<Process>> by_key_;
  PendingConnections pending_;
  // A new connection waits here until the rings of its process's earlier connection have been
  // drained.
  std::map<ProcessId, Greeting> successors_;
  HostMonitor host_;
  std::weak_ptr<void> close_watch_;
  uint64_t next_scan_ns_ = 0;
  uint64_t next_look_ns_ = 0;
  uint64_t looks_ = 0;
  uint64_t next_expiry_ns_ = kNever;
  uint64_t next_notice_ns_ = 0;  // Limits how often the log reports a refused agent.
  double dropped_by_forgotten_ = 0;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon

// A session's processes: those that it records, and those that it should have recorded. The session
// owns it, on the event loop's thread.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <ranges>

#include "daemon/process/processes.h"
#include "daemon/sessions/recording.h"

namespace rocprofd::daemon {

class Roster final : private Processes::Observer {
 public:
  static constexpr size_t kMaxProcesses = 10'000;

  struct Callbacks {
    // Runs for each connection of an agent that records for the session, before its first sync.
    std::function<void(Recording&)> on_attached;
    // Runs for each process that is past the limit.
    std::function<void()> on_full;
  };

  // Unless the session `needs_agents`, a process without one lacks nothing.
  Roster(RecordingContext& context, Processes& processes, bool needs_agents, Callbacks callbacks)
      : context_(context),
        processes_(processes),
        needs_agents_(needs_agents),
        callbacks_(std::move(callbacks)) {}
  ~Roster() override { StopFollowing(); }

  // Takes in the processes that match, now and as they come.
  void Follow();
  // The processes whose names have still not been matched count as missed.
  void StopFollowing();
  // Whether a worker has yet to say if some process's name matches.
  bool is_matching_names() const { return !matching_names_.empty(); }

  // Add() and FindOrAddSampled() return null if there is no room. The latter also does if the
  // process is not the session's.
  Recording* Add(v1::Process description, const Tenant& tenant);
  Recording* FindOrAddSampled(const ProcessIdentity& identity, uint32_t gpu_id);
  // Returns the recording of the records that describe a GPU, and belong to no process.
  Recording& OfDevices() { return *Add({}, context_.owner); }

  // Returns a range of Recording&.
  auto recordings() const {
    return recordings_ |
           std::views::transform([](auto& entry) -> Recording& { return *entry.second; });
  }
  Recording* Find(uint64_t process_key) const;
  Recording& at(uint64_t process_key) const { return *recordings_.at(process_key); }
  size_t size() const { return recordings_.size(); }

  // Adds an account for each process, in the order of their pids.
  void Describe(v1::Completeness& completeness) const;

 private:
  void OnProcess(Process& process) override { Consider(process, /*is_new=*/true); }
  void OnSuperseded(const Process& process) override;
  void OnMissed(pid_t pid, const Tenant& owner) override;

  void Consider(Process& process, bool is_new);
  void Join(Process& process, bool is_new);
  void AddMissed(pid_t pid, const Tenant& owner);

  RecordingContext& context_;
  Processes& processes_;
  const bool needs_agents_;
  const Callbacks callbacks_;
  std::shared_ptr<void> close_watch_;  // It is held while the roster follows.
  std::map<uint64_t, std::unique_ptr<Recording>> recordings_;    // By process key.
  std::map<uint64_t, std::shared_ptr<Process>> matching_names_;  // By process key.
  // The key of each process that has had a sample.
  std::map<ProcessId, uint64_t> sampled_;
  std::map<std::string, size_t> missed_;  // By account.
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon

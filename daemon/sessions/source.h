// What a session leases or drives, beside its agents' own records: PC sampling, thread trace,
// counters or a snapshot. A session holds a list of sources and knows none of them by name.
//
// Each kind of source has one SourceProvider, which main() owns. It checks a request and plans a
// Source on a worker, where it may read /proc and sysfs. The session then owns the Source, on the
// event loop's thread, and takes it through these steps:
//
//   Acquire() -> IsReady() -> Begin() -> Poll() ... -> RequestStop() -> HasStopped() -> Finish()
//
// A session that is stopped while it waits leaves out Begin() and Poll().
#pragma once

#include <span>
#include <string>
#include <vector>

#include "daemon/sessions/config.h"
#include "daemon/sessions/roster.h"

namespace rocprofd::daemon {

// What a source may use of its session.
struct SourceContext {
  RecordingContext& recording;
  Roster& roster;
  // The first reason stands.
  std::function<void(v1::StopReason, std::string_view message)> stop;
};

class Source {
 public:
  struct Usage {
    uint64_t memory_bytes = 0;
    uint64_t disk_bytes = 0;  // These bytes are on their way to the disk.
    bool holds_lease = false;
  };

  virtual ~Source() = default;

  // Takes its lease, or a place in the queue for that. An error refuses the session.
  virtual absl::Status Acquire(uint64_t /*now_ns*/) { return absl::OkStatus(); }
  virtual bool IsReady() const { return true; }
  // It may add to the session's probes.
  virtual void Begin(SourceContext& session) = 0;
  // Runs for each connection of an agent that records for the session, before its first sync.
  virtual void OnAttached(Recording&) {}
  // Returns when it is due again. It is also called while the source stops.
  virtual uint64_t Poll(SourceContext& session, const CpuBudget& budget) = 0;
  virtual void RequestStop(SourceContext&) {}
  virtual bool HasStopped() const { return true; }
  // The agents have had their last sync.
  virtual void Finish(SourceContext&) {}

  // The GPUs without which it cannot go on.
  virtual std::vector<uint32_t> gpu_ids() const { return {}; }
  virtual Usage usage() const { return {}; }
  // Adds its accounts to the session's, and a sentence for each thing that it lacks.
  virtual void Describe(v1::Session& session, std::vector<std::string>& problems) const = 0;
};

// What a session needs, as its sources' providers declare.
struct SessionNeeds {
  // A process without an agent is a gap in the session.
  bool agents = true;
  // Its records are the flight recorder's, and none come from the agents.
  bool past = false;
  bool lease = false;
};

// A session that is about to start.
struct SourceRequest {
  const std::string& session_id;
  const v1::SessionConfig& config;  // Normalized.
  const Selector& selector;
  const Tenant& owner;
  const v1::Node& node;
  // The processes that the selector matches.
  std::span<const ProcessInfo> processes;
  uint64_t disk_room_bytes;
  // Why the daemon starts it by itself, if it does.
  const std::string& cause;
};

class SourceProvider {
 public:
  virtual ~SourceProvider() = default;

  // Tick() runs on the event loop's thread, and the other methods on any thread but that.

  // Checks its part of a client's config, fills in the defaults, and adds the kinds that it needs.
  virtual absl::Status Normalize(v1::SessionConfig&) const { return absl::OkStatus(); }
  virtual bool IsWanted(const v1::SessionConfig& config) const = 0;
  // Declares what the session needs. The config is normalized, and wants this source.
  virtual absl::Status AddNeeds(const v1::SessionConfig& config, SessionNeeds& needs) const = 0;
  // It may change the needs, now that it knows the node.
  virtual absl::StatusOr<std::unique_ptr<Source>> Plan(const SourceRequest& request,
                                                       SessionNeeds& needs) = 0;
  // Adds its checks for `rocprofctl doctor`. The processes are those that the caller may see.
  virtual void Diagnose(const v1::Node& node, std::span<const ProcessInfo> processes,
                        v1::Diagnosis& diagnosis) = 0;

  // Looks after what outlasts a session. Returns when it is due again.
  virtual uint64_t Tick(uint64_t /*now_ns*/) { return kNever; }
};

// Adds a check that says `detail` if something can be used, and otherwise why it cannot.
inline v1::Check& AddAvailability(const std::string& name, const absl::Status& usable,
                                  const std::string& detail, v1::Diagnosis& diagnosis) {
  v1::Check& check = *diagnosis.add_checks();
  check.set_name(name);
  check.set_result(usable.ok() ? v1::Check::RESULT_OK : v1::Check::RESULT_UNAVAILABLE);
  check.set_detail(usable.ok() ? detail : MessageOf(usable));
  return check;
}

}  // namespace rocprofd::daemon

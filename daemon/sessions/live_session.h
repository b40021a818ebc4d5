#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "daemon/flight/snapshot.h"
#include "daemon/pc_sampling/session_sampling.h"
#include "daemon/producers/producers.h"
#include "daemon/sessions/needed_gpus.h"
#include "daemon/sessions/roster.h"
#include "daemon/thread_trace/thread_trace.h"

namespace rocprofd::daemon {

// A session from its creation until its last record is stored.
//
//   waiting --(start time)--> running --Stop()--> stopping --(agents have answered)--> finished
//
// No step waits long for an agent: its process may be stopped.
class LiveSession {
 public:
  // `state` has the id, the owner and a normalized config. The last three are null
  // unless that asks for them.
  LiveSession(v1::StoredSession state, const v1::Node& node, Selector selector, BlockLog& log,
              Producers& producers, std::unique_ptr<SessionSampling> sampling,
              std::unique_ptr<ThreadTrace> thread_trace, std::unique_ptr<Snapshot> snapshot);

  // Takes in a newly connected agent, if it matches.
  void Offer(Producer& producer);
  // Notes one that could not be offered.
  void OnMissed(pid_t pid, const Tenant& owner);

  // Does what is due, and returns when more is.
  uint64_t Tick(uint64_t now_ns);

  // Calls `done`, from a later Tick(), when the agents have set their probes and reported all that
  // has ended, or have had their time to.
  void Sync(std::function<void()> done);

  // Publishes all that has arrived, in one buffer or in all. Returns each buffer's offset.
  std::vector<uint64_t> Flush(std::optional<size_t> buffer);
  void DestroyBuffer(size_t buffer);
  // The first reason stands.
  void Stop(v1::StopReason reason, std::string_view message);

  bool finished() const { return state_.session().state() == v1::SESSION_STATE_FINISHED; }
  // What counts against the owner's quota, and whether that can grow without bound.
  uint64_t ChargedBytes() const;
  bool Spills() const;
  // Beside its blocks.
  uint64_t MemoryBytes() const;
  bool HasLease() const { return (thread_trace_ || sampling_) && !WaitsForLease(); }

  v1::StoredSession Describe() const;

 private:
  struct PendingSync {
    uint64_t deadline_ns;
    std::function<void()> done;
  };

  void Begin();
  void Join(Producer& producer, bool is_new);
  bool WaitsForLease() const {
    return (sampling_ && sampling_->waits_for_lease()) ||
           (thread_trace_ && !thread_trace_->has_lease());
  }
  void LookAround();
  void Save();
  uint64_t TickThreadTrace(uint64_t now_ns);
  uint64_t TickSnapshot(uint64_t now_ns);
  void CollectSamples();
  void CheckStorage();
  void FinishSyncs(uint64_t now_ns);
  void Finish();

  v1::StoredSession state_;
  const std::string no_gpu_reason_;
  Producers& producers_;
  RecordingContext context_;
  Roster roster_;
  const std::unique_ptr<SessionSampling> sampling_;
  const std::unique_ptr<ThreadTrace> thread_trace_;
  const std::unique_ptr<Snapshot> snapshot_;  // Takes the place of the agents.
  bool awaits_thread_trace_ = false;          // Stopped, with its data still to come.
  NeededGpus needed_gpus_;
  std::vector<PendingSync> syncs_;
  uint64_t begin_at_ns_;
  uint64_t next_look_ns_ = 0;
  uint64_t next_new_process_ns_ = 0;
  uint64_t next_save_ns_ = 0;
  size_t saved_processes_ = 0;
};

}  // namespace rocprofd::daemon

// One process's part in one session. It follows the process, picks out the session's records, and
// passes them to its ProcessOutput with the names and the code that they use. The session's roster
// owns it, on the event loop's thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/process/process.h"
#include "daemon/sessions/code_collector.h"
#include "daemon/sessions/kernel_filter.h"
#include "daemon/sessions/paused_times.h"
#include "daemon/sessions/process_output.h"
#include "daemon/sessions/selector.h"
#include "daemon/sessions/session_store.h"
#include "daemon/sessions/stored_names.h"

namespace rocprofd::daemon {

// What all the recordings of one session work with.
struct RecordingContext {
  EventLoop& loop;
  const Tenant owner;
  const Selector selector;
  const KernelChoice kernels;
  SessionStore& store;
  // Asks for the session's next turn.
  const std::function<void()> wake;
  abi::Probes probes;
  // A record belongs to the session if it began, or was submitted, in this time.
  uint64_t start_ns = 0;
  uint64_t stop_ns = kNever;
  bool is_stopping = false;
  StoredCode code;
  abi::KindSet optional_kinds = 0;
};

class Recording final : private Process::Subscriber, private KernelFilter::Output {
 public:
  // The description's key is capture::kNoProcess for the records of the GPUs themselves.
  Recording(RecordingContext& context, v1::Process description, const Tenant& tenant);
  ~Recording() override;

  // Subscribes to the process, and if that has an agent, sets it recording. `is_new` says that the
  // agent connected after the session began. It is called again for each new connection.
  void Follow(Process& process, bool is_new);
  uint64_t key() const { return output_.key(); }
  // Returns null unless the recording follows a process.
  Process* process() const { return process_.get(); }
  // Whether the process's agent records for the session now.
  bool is_attached() const { return is_attached_; }
  // Whether it has followed a process that has had no agent during the session.
  bool lacks_agent() const { return has_followed_ && !has_had_agent_; }
  bool has_records() const { return output_.has_records(); }
  // Whether the capture names it, which it does for a process with an agent or with records.
  bool is_in_capture() const { return output_.is_in_capture(); }

  // Asks the agent for a sync. A recording that is not attached has always synced.
  void RequestSync();
  bool HasSynced() const { return !is_attached_ || process_->HasSynced(sync_); }
  // Adds the gap JOINED_LATE if the agent has still not answered its first sync.
  void CheckStartIsOverdue();

  // Adds a record without filtering it, as sources need.
  void Add(const rocprofd_record_t& record);
  // Takes a code object that no agent has sent, and then for each abi::CodePiece of it.
  void AddCodeFromOutside(const rocprofd_record_t& record);
  // A snapshot calls UseNames() with the names of its records, then AddIfChosen() for each, and
  // then UseNames(nullptr). The session's kinds, GPUs and kernel filter may leave a record out.
  void UseNames(const Catalog* names);
  void AddIfChosen(const rocprofd_record_t& record);
  // No more names will come for the dispatches so far.
  void GiveUpOnNames() { filter_.GiveUpOnNames(); }
  void AddLosses(const Losses::Summary& losses);
  void AddGap(v1::Gap gap) { output_.AddGap(gap); }
  void set_death(std::optional<v1::Death> death) { death_ = std::move(death); }
  // Takes those of a process's GPU faults that it had in that time.
  void KeepGpuFaults(const ProcessModel& model, Interval time);
  // Returns nothing until the kernel filter's verdict has come.
  std::optional<bool> MatchesKernelName(uint32_t kernel_id);

  // ProcessOutput describes these three methods.
  void Seal(abi::KindSet kinds) { output_.Seal(kinds); }
  void SealAndShrink(bool all) { output_.SealAndShrink(all); }
  void CountAsDropped(uint16_t kind, uint64_t count) { output_.CountAsDropped(kind, count); }

  // Frees memory by dropping the dispatches that wait for the filter, and any half-received code.
  void Shed();
  // Lists the work that is still open, and lets go of the process.
  void Close();
  // Whether dispatches wait for the kernel filter.
  bool is_filtering() const { return filter_.is_waiting(); }
  bool has_undecided() const { return has_undecided_; }
  // Call this after Close(). It drops the dispatches that still wait, and seals every column.
  void Finish();

  v1::ProcessAccount Describe() const;
  TenantShares::Share& share() const { return output_.share(); }
  uint64_t MemoryBytes() const;
  bool has_paused() const { return has_paused_; }
  bool WasPausedAt(uint64_t ns) const { return pauses_.Covers(ns); }
  uint64_t filtered_out() const { return filter_.filtered_out(); }

 private:
  void AddProbesTo(abi::Probes& probes) const override;
  void OnName(const NamePtr& name) override;
  void OnEvents(RecordRange records) override;
  void OnSubmitted(const rocprofd_dispatch_t& dispatch) override;
  void OnFinished(const rocprofd_record_t& record) override;
  void OnPause(const Pause& pause) override;
  void OnDrops(unsigned kind, uint64_t count) override;
  void OnGap(v1::Gap gap) override;
  void OnRoundEnd() override;
  void OnSynced() override;
  void OnDisconnected(bool program_goes_on) override;
  void OnEnded() override;

  void OnKept(const rocprofd_dispatch_t& dispatch, const NamePtr& kernel) override;
  void OnUndecided(uint64_t dispatches) override;
  void OnVerdict() override { context_.wake(); }

  bool Wants(unsigned kind, uint64_t began_ns) const;
  bool WantsCode() const { return context_.probes.code_request != 0; }
  bool IsOnChosenGpu(const rocprofd_record_t& record) const;
  capture::RecordList::Iterator GatherCalls(RecordRange records);
  void AddCode(const rocprofd_record_t& piece);
  void RequestNewCode(bool must_ask);
  void Detach(rocprofd_work_status_t status_of_open_work);
  void Unsubscribe();

  RecordingContext& context_;
  ProcessOutput output_;
  std::shared_ptr<Process> process_;
  const Catalog* names_ = nullptr;
  bool is_attached_ = false;
  bool has_followed_ = false;
  bool has_had_agent_ = false;
  bool has_undecided_ = false;
  bool is_new_ = false;
  uint64_t from_ns_;  // What began earlier is not the session's, or has been listed already.
  Process::Sync sync_;
  std::optional<Process::Sync> first_sync_;  // It is set until the agent has answered it.

  PausedTimes pauses_;
  bool has_paused_ = false;
  KernelFilter filter_;
  StoredNames stored_names_;
  CodeCollector code_;
  std::optional<v1::Death> death_;
  std::vector<v1::GpuFault> gpu_faults_;  // They are copied here when it lets go of the process.
};

}  // namespace rocprofd::daemon

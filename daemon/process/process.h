// One run of one program that uses a GPU, with or without an agent. It outlives its agent, and with
// the flight recorder the daemon too. The registry owns it, on the event loop's thread.
//
// It drives the agent's connection, keeps the model up to date, passes finished records on to its
// subscribers, and learns how the program ends:
//
//   without an agent --Connect()--> connected --(hang-up, rings drained)--> ended
//                                     ^   '--(the program goes on)--> disconnected
//                                     '------------------Connect()------'
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/host/process_watch.h"
#include "daemon/host/shared_reading.h"
#include "daemon/ingest/producer.h"
#include "daemon/process/process_model.h"

namespace rocprofd::daemon {

// What a request may know of a process, on any thread.
struct ProcessInfo {
  std::shared_ptr<const ProcessIdentity> identity;
  v1::Process description;
  std::string tag;
  bool is_connected = false;
  bool is_running = false;  // The process has an agent, or has the GPU driver open.
  bool has_history = false;
  // Its agent, if it has one, may not have found this daemon yet.
  bool may_yet_connect = false;
  std::optional<abi::SamplingState> sampling_untrusted;
};

class Process final : public std::enable_shared_from_this<Process>, private Producer::Consumer {
 public:
  // A subscriber gets the union of what all subscribers ask for, and picks out its own.
  class Subscriber {
   public:
    virtual ~Subscriber() = default;

    virtual void AddProbesTo(abi::Probes& probes) const = 0;
    // Receives a creation or a destruction that the catalog has just learnt.
    virtual void OnName(const NamePtr& name) = 0;
    // Producer::Consumer::OnEvents() describes the range.
    virtual void OnEvents(RecordRange records) = 0;
    // Only a subscriber that wants submissions receives this.
    virtual void OnSubmitted(const rocprofd_dispatch_t& dispatch) = 0;
    // Receives work or a range, joined with its end.
    virtual void OnFinished(const rocprofd_record_t& record) = 0;
    // A pause has begun or ended. It comes before any record that the program began later.
    virtual void OnPause(const Pause& pause) = 0;
    virtual void OnDrops(unsigned kind, uint64_t count) = 0;
    virtual void OnGap(v1::Gap gap) = 0;
    virtual void OnRoundEnd() = 0;
    virtual void OnSynced() = 0;
    // A subscriber may unsubscribe within OnDisconnected() and OnEnded(). OnEnded() comes when
    // nothing more will be learnt of the process.
    virtual void OnDisconnected(bool program_goes_on) = 0;
    virtual void OnEnded() = 0;
  };

  enum class Change { kDisconnected, kEnded, kUsesAnotherGpu };

  // Names one sync of one connection; see Producer::RequestSync().
  struct Sync {
    uint64_t connection = 0;
    uint64_t number = 0;
  };

  // `watch` may be null.
  Process(Services& services, ProcessModel model, std::shared_ptr<ProcessWatch> watch,
          std::function<void(Process&, Change)> on_change);

  const ProcessModel& model() const { return model_; }
  uint64_t key() const { return model_.description.key(); }
  const ProcessIdentity& identity() const { return *model_.identity; }
  const Tenant& tenant() const { return identity().tenant; }
  // Returns null unless an agent is connected.
  const Producer* producer() const { return producer_.get(); }
  bool has_had_agent() const {
    return model_.description.agent_state() != v1::AGENT_STATE_UNSPECIFIED;
  }
  // A process that has only opened the driver has done nothing that a session could miss.
  bool has_used_gpu() const { return has_had_agent() || !model_.description.gpu_ids().empty(); }
  bool is_passive() const { return !model_.description.reason().empty(); }
  bool has_ended() const { return model_.ending.has_value(); }
  // Whether it has an agent, or the GPU driver open, as far as the daemon knows.
  bool is_running() const {
    return producer_ ? !status_.has_ended
                     : status_.has_driver_open && !status_.is_exiting && !has_ended();
  }
  // The revision changes whenever the model does.
  uint64_t revision() const { return revision_; }
  // All that the agent had committed by then is in the model.
  uint64_t read_until_ns() const { return read_until_ns_; }
  // The number of records that its agents say they had no room for.
  double dropped_untrusted() const { return dropped_untrusted_; }
  v1::AgentState agent_state() const;
  v1::Process Describe() const;
  ProcessInfo Info() const;

  // No agent may be connected already.
  absl::Status Connect(Greeting greeting);
  // Makes way for a new connection from the same process. The rings are drained first.
  void Disconnect(bool program_goes_on);
  void KeepWaiting(UniqueFd socket);
  // Has a worker ask the kernel for the process's status again.
  void Look(DoneToken token = nullptr);
  void OnStatus(const ProcessStatus& status);

  // A change of subscribers takes effect in the agent with the next sync.
  void Subscribe(Subscriber& subscriber, bool wants_submissions);
  void Unsubscribe(Subscriber& subscriber);
  // What is traced for the model's own sake: for the flight recorder, the metrics or Follow().
  abi::KindSet followed_kinds() const;
  // Has its work traced until `until_ns` at least.
  void Follow(uint64_t until_ns);
  // Returns until when the process is of interest. It must have ended.
  uint64_t KeptUntilNs() const;
  // The daemon is about to stop, and the agent is to keep the ends of its work for the next.
  void StopTracing();

  Sync RequestSync();
  // Requests a sync at which the agent also reports its queues. The agent's answer is
  // producer()->queue_reading().
  Sync RequestActivity(bool is_for_hang);
  // The last reading of its queues from outside, by which the next is dated. It is null if there
  // was none.
  const std::shared_ptr<const QueueReading>& outside_reading() const { return outside_reading_; }
  void set_outside_reading(std::shared_ptr<const QueueReading> reading) {
    outside_reading_ = std::move(reading);
  }
  // Each predicate is false once the sync's connection has ended.
  bool IsCurrent(Sync sync) const { return producer_ && sync.connection == connections_; }
  bool HasSynced(Sync sync) const { return IsCurrent(sync) && producer_->HasSynced(sync.number); }
  bool IsAwaiting(Sync sync) const { return IsCurrent(sync) && !producer_->HasSynced(sync.number); }
  // Holds back the next sync for as long as the result lives, and a second at most.
  DoneToken DelaySync();
  // Has the rings read now.
  void CatchUp();

  // Returns when the oldest records ended that EvictForQuota() could give up, if there are any.
  std::optional<uint64_t> OldestHistoryNs() const;
  void EvictForQuota();

 private:
  uint64_t Run(const CpuBudget& budget);
  void SendSync();
  uint64_t AwaitEndOfConnection();
  void CloseConnection();
  void End();
  void StartLook();
  void Sweep();
  void Finish(const rocprofd_record_t& record);
  void CheckResumedWork(const abi::Configured& answer_untrusted);
  void NoteGap(v1::Gap gap);
  void UpdateCharge();

  void OnName(const rocprofd_record_t& record) override;
  void OnCatalogReset() override { model_.names.MarkAllUnloaded(now_ns_); }
  void OnBegin(const rocprofd_record_t& record) override;
  bool OnCompletion(const abi::Completion& completion) override;
  void OnEvents(RecordRange records) override;
  void OnPause(const Pause& pause) override;
  void OnDrops(unsigned kind, uint64_t count) override;
  void OnGap(v1::Gap gap) override;
  void OnRoundEnd(uint64_t began_ns) override;
  void OnGpuFault(const abi::GpuFault& fault_untrusted, QueueReading queues) override;
  void OnSynced(const abi::Configured& answer_untrusted) override;

  Services& services_;
  const std::function<void(Process&, Change)> on_change_;
  ProcessModel model_;
  uint64_t revision_ = 1;
  Ledger::Charge memory_;
  std::vector<Subscriber*> subscribers_;
  std::vector<Subscriber*> subscribers_to_submissions_;
  uint64_t followed_until_ns_ = 0;
  bool is_followed_ = false;  // As of `now_ns_`.
  uint64_t now_ns_;           // This is when the current turn began.
  uint64_t read_until_ns_ = 0;
  uint64_t next_sweep_ns_ = 0;
  double dropped_untrusted_ = 0;
  bool lacks_names_ = false;  // The quota has had no room for some that the agent has sent.

  std::shared_ptr<const QueueReading> outside_reading_;

  std::unique_ptr<Producer> producer_;
  uint64_t connections_ = 0;
  std::weak_ptr<void> sync_delay_;
  uint64_t sync_deadline_ns_ = 0;
  // The next members describe the sync that is under way: when it was sent, and the kinds whose
  // tracing it resumes.
  uint64_t sync_sent_ns_ = 0;
  abi::KindSet resumed_kinds_ = 0;
  uint64_t dispatch_before_resuming_ = 0;
  bool awaits_first_sync_ = false;
  bool is_reconnection_ = false;
  bool has_stopped_tracing_ = false;

  // The end of the connection, and of the program.
  std::optional<uint64_t> hung_up_ns_;
  uint64_t next_look_ns_ = 0;
  uint64_t naming_until_ns_ = 0;  // The connection waits for the names in a GPU fault.
  bool is_draining_ = false;
  bool program_goes_on_ = false;
  // An agent that was there to the end reports the status that was passed to exit(), plus one. It
  // reports 0 if exit() was not called.
  std::optional<uint32_t> exit_word_untrusted_;
  std::shared_ptr<ProcessWatch> watch_;
  SharedReading look_;
  ProcessStatus status_;
  bool has_status_ = false;

  Lifetime lifetime_;
  TenantScheduler::Task task_;
};

}  // namespace rocprofd::daemon

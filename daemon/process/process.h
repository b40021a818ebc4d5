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
  bool is_running = false;  // It has an agent, or the GPU driver open.
  bool has_history = false;
  // Its agent, if it has one, may not have found this daemon yet.
  bool may_yet_connect = false;
  std::optional<abi::SamplingState> sampling_untrusted;
};

class Process final : public std::enable_shared_from_this<Process>, private Producer::Consumer {
 public:
  // It gets the union of what all subscribers ask for, and picks out its own.
  class Subscriber {
   public:
    virtual ~Subscriber() = default;

    virtual void AddProbesTo(abi::Probes& probes) const = 0;
    // For a creation or a destruction that the catalog has just learnt.
    virtual void OnName(const NamePtr& name) = 0;
    // As Producer::Consumer::OnEvents().
    virtual void OnEvents(RecordRange records) = 0;
    // Only for a subscriber that asks for it.
    virtual void OnSubmitted(const rocprofd_dispatch_t& dispatch) = 0;
    // Work or a range, joined with its end.
    virtual void OnFinished(const rocprofd_record_t& record) = 0;
    // As Producer::Consumer::OnPause().
    virtual void OnPause(const Pause& pause) = 0;
    virtual void OnDrops(unsigned kind, uint64_t count) = 0;
    virtual void OnGap(v1::Gap gap) = 0;
    virtual void OnRoundEnd() = 0;
    virtual void OnSynced() = 0;
    // It may unsubscribe in these two. The second comes when nothing more will be learnt.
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
  // Null unless it is connected.
  const Producer* producer() const { return producer_.get(); }
  bool has_had_agent() const {
    return model_.description.agent_state() != v1::AGENT_STATE_UNSPECIFIED;
  }
  // Otherwise it has only opened the driver, and has done nothing that anybody could miss.
  bool has_used_gpu() const { return has_had_agent() || !model_.description.gpu_ids().empty(); }
  bool is_passive() const { return !model_.description.reason().empty(); }
  bool has_ended() const { return model_.ending.has_value(); }
  // Whether it has an agent, or the GPU driver open, as far as the daemon knows.
  bool is_running() const {
    return producer_ ? !status_.has_ended
                     : status_.has_driver_open && !status_.is_exiting && !has_ended();
  }
  // It changes whenever the model does.
  uint64_t revision() const { return revision_; }
  // All that the agent had committed by then is in the model.
  uint64_t read_until_ns() const { return read_until_ns_; }
  // What agents say that they have had no room for.
  double dropped_untrusted() const { return dropped_untrusted_; }
  v1::AgentState agent_state() const;
  v1::Process Describe() const;
  ProcessInfo Info() const;

  // It must not be connected.
  absl::Status Connect(Greeting greeting);
  // For a new connection of its process. The rings are drained first.
  void Disconnect(bool program_goes_on);
  void KeepWaiting(UniqueFd socket);
  // Asks the kernel about it again.
  void Look(DoneToken token = nullptr);
  void OnStatus(const ProcessStatus& status);

  // Both take effect in the agent with the next sync.
  void Subscribe(Subscriber& subscriber, bool wants_submissions);
  void Unsubscribe(Subscriber& subscriber);
  // What is traced for the model's own sake: for the flight recorder, the metrics or Follow().
  abi::KindSet followed_kinds() const;
  // Has its work traced until `until_ns` at least.
  void Follow(uint64_t until_ns);
  // Until when it is of interest, once it has ended.
  uint64_t KeptUntilNs() const;
  // The daemon is about to stop, and the agent is to keep the ends of its work for the next.
  void StopTracing();

  Sync RequestSync();
  // As Producer::RequestActivity(). The agent's answer is producer()->queue_reading().
  Sync RequestActivity(bool is_for_hang);
  // The last reading of its queues from outside, by which the next is dated. Null if there was
  // none.
  const std::shared_ptr<const QueueReading>& outside_reading() const { return outside_reading_; }
  void set_outside_reading(std::shared_ptr<const QueueReading> reading) {
    outside_reading_ = std::move(reading);
  }
  // All three are false if its connection has ended.
  bool IsCurrent(Sync sync) const { return producer_ && sync.connection == connections_; }
  bool HasSynced(Sync sync) const { return IsCurrent(sync) && producer_->HasSynced(sync.number); }
  bool IsAwaiting(Sync sync) const { return IsCurrent(sync) && !producer_->HasSynced(sync.number); }
  // Holds back the next sync for as long as the result lives, and a second at most.
  DoneToken DelaySync();
  // Has the rings read now.
  void CatchUp();

  // When the oldest records that it could give up ended.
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
  uint64_t now_ns_;           // When its turn began.
  uint64_t read_until_ns_ = 0;
  uint64_t next_sweep_ns_ = 0;
  double dropped_untrusted_ = 0;
  bool lacks_names_ = false;  // The quota has had no room for some that the agent has sent.

  std::shared_ptr<const QueueReading> outside_reading_;

  std::unique_ptr<Producer> producer_;
  uint64_t connections_ = 0;
  std::weak_ptr<void> sync_delay_;
  uint64_t sync_deadline_ns_ = 0;
  // Of the sync that is under way: when it was sent, and the kinds whose tracing it resumes.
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
  // What an agent that was there to the end says was passed to exit(): 0 if that was not called,
  // and otherwise one more than the status.
  std::optional<uint32_t> exit_word_untrusted_;
  std::shared_ptr<ProcessWatch> watch_;
  SharedReading look_;
  ProcessStatus status_;
  bool has_status_ = false;

  Lifetime lifetime_;
  TenantScheduler::Task task_;
};

}  // namespace rocprofd::daemon

// One agent's connection: its socket and its shared memory. It tells the agent what to record, and
// passes on what that has written, checked and on the daemon's clock. Its Process owns it, on the
// event loop's thread.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "base/unique_fd.h"
#include "base/units.h"
#include "capture/record_list.h"
#include "daemon/ingest/pause_reader.h"
#include "daemon/ingest/pending_connections.h"
#include "daemon/ingest/queue_reading.h"
#include "daemon/ingest/services.h"
#include "daemon/ingest/shared_rings.h"
#include "rocprofd/abi/activity.h"
#include "rocprofd/abi/gpu_fault.h"
#include "rocprofd/abi/pc_sampling.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// No step waits longer for an agent, whose process may be stopped.
inline constexpr uint64_t kAgentTimeoutNs = 2 * kSecond;

using RecordRange = std::ranges::subrange<capture::RecordList::Iterator>;

class Producer {
 public:
  // A record of a known kind has the size of its struct, and its times have been converted. All
  // other values are untrusted.
  class Consumer {
   public:
    virtual ~Consumer() = default;

    // A name may come more than once.
    virtual void OnName(const rocprofd_record_t& record) = 0;
    // All that the process still has will be named again.
    virtual void OnCatalogReset() = 0;
    // Receives a record of work or of a range, whose end comes later in a Completion.
    virtual void OnBegin(const rocprofd_record_t& record) = 0;
    // Returns false if the consumer knows of no such work, whose record may yet be read.
    virtual bool OnCompletion(const abi::Completion& completion) = 0;
    // The range holds the records that are whole in themselves. The consumer must pass over the
    // beginnings and Completions between them.
    virtual void OnEvents(RecordRange records) = 0;
    // A pause has begun or ended. It comes before any record that the program began later.
    virtual void OnPause(const Pause& pause) = 0;
    virtual void OnDrops(unsigned kind, uint64_t count) = 0;
    // Some records are missing, and could not be counted.
    virtual void OnGap(v1::Gap gap) = 0;
    // All that the agent had committed at `began_ns` has been passed on.
    virtual void OnRoundEnd(uint64_t began_ns) = 0;
    // All that the agent wrote before this fault has been passed on. `queues` may be empty.
    virtual void OnGpuFault(const abi::GpuFault& fault_untrusted, QueueReading queues) = 0;
    // All that the agent wrote before this answer has been passed on.
    virtual void OnSynced(const abi::Configured& answer_untrusted) = 0;
  };

  // Makes the shared memory and sends the Welcome. An agent of another protocol is turned away
  // instead: it hears a hang-up, which lets its program run.
  static absl::StatusOr<std::unique_ptr<Producer>> Welcome(Greeting& greeting, Services& services);
  ~Producer();

  // `wake` asks for a Poll().
  void Start(Consumer& consumer, std::function<void()> wake);

  int socket() const { return socket_.get(); }
  bool turned_away() const { return turned_away_; }
  bool was_kept_waiting() const { return was_kept_waiting_; }
  bool has_hung_up() const { return has_hung_up_; }
  // Takes the second connection of an agent that was turned away. Left unanswered, the agent stops
  // connecting, and the socket tells when it has gone.
  void KeepWaiting(UniqueFd socket);

  const abi::SharedHeader& header_untrusted() const { return rings_->header_untrusted(); }
  const std::optional<Pause>& current_pause() const { return pauses_.current(); }
  // Whether the agent has switched off the hardware that it leased during an earlier connection.
  bool earlier_leases_ended() const { return earlier_leases_ended_; }
  // The sampling state and the blocked queues are as of the last sync, and the queues' times are in
  // nanoseconds.
  const std::optional<abi::SamplingState>& sampling_state_untrusted() const { return sampling_; }
  const std::vector<abi::BlockedQueue>& blocked_queues_untrusted() const { return blocked_; }
  // The last answer to RequestActivity(), or null.
  const std::shared_ptr<const QueueReading>& queue_reading() const { return queue_reading_; }

  // A sync sets the agent's probes, and has it report the work that has ended. Once HasSynced() is
  // true of the number that this returns, the consumer has all of that.
  uint64_t RequestSync();
  // Requests a sync at which the agent also tells where its queues stand.
  uint64_t RequestActivity(bool is_for_hang);
  bool HasSynced(uint64_t sync) const { return synced_ >= sync; }
  // Whether the program waited in hsa_init for this sync, and so has done nothing unrecorded.
  bool StartedWith(uint64_t sync) const { return sync <= started_with_; }
  // One sync is under way at a time, so a stopped process's socket never fills.
  bool CanSendSync() const { return requested_ != sent_ && synced_ == sent_; }
  bool is_in_sync() const { return synced_ == sent_; }
  void SendSync(const abi::Probes& probes);
  // What the agent was last told to record.
  abi::KindSet kinds() const { return kinds_sent_; }

  // Reads the socket and the rings, as far as `budget` goes. Returns when more is due.
  uint64_t Poll(const CpuBudget& budget);
  // Has the next polls pass on all that has been committed by now. is_behind() is true until then.
  void CatchUp();
  bool is_behind() const { return rounds_ < awaited_round_; }
  void PassOnLosses();

 private:
  Producer(UniqueFd socket, const Tenant& tenant, Services& services,
           std::unique_ptr<SharedRings> rings, bool turned_away);

  void WatchSocket();
  void SendActivityRequest();
  void ReadMessage();
  void OnMessage(std::span<const char> packet_untrusted);
  void OnAnswer(const abi::Configured& answer_untrusted);
  void AnswerForSuspendedAgent();
  void FinishSync();

  // ReadRound() and PassOnCompletions() return false if the budget ran out first, and go on where
  // they were at the next call.
  bool ReadRound(const CpuBudget& budget);
  bool PassOnCompletions(const CpuBudget& budget);
  void PassOnPauses();
  void PassOnDrops(unsigned kind, uint64_t count);
  void OnCatalogRecords(std::span<char> bytes);
  void OnEventRecords(std::span<char> bytes);
  void PassOnReadyCompletions();
  void DeferCompletion(const abi::Completion& completion);
  uint64_t PollPeriodNs() const;

  Services& services_;
  UniqueFd socket_;
  const bool turned_away_;
  const uint64_t connected_ns_ = services_.loop.NowNs();
  const std::unique_ptr<SharedRings> rings_;
  Consumer* consumer_ = nullptr;
  std::function<void()> wake_;
  bool is_readable_ = false;
  bool has_hung_up_ = false;
  bool was_kept_waiting_ = false;

  std::optional<abi::SamplingState> sampling_;
  std::vector<abi::BlockedQueue> blocked_;
  bool wants_activity_ = false;
  uint64_t hang_asks_until_ns_ = 0;
  std::unique_ptr<QueueReading> partial_reading_;  // It is set while a reading is awaited.
  std::shared_ptr<const QueueReading> queue_reading_;
  QueueReading unasked_reading_;  // An agent sends this just before a GPU fault.
  // Faults wait here until the rings have been read up to them.
  std::vector<std::pair<abi::GpuFault, QueueReading>> faults_;
  bool earlier_leases_ended_ = false;
  PauseReader pauses_;
  uint64_t drops_seen_[abi::kMaxEventKinds] = {};
  uint64_t drops_passed_on_ = 0;
  uint32_t unseen_noticed_[abi::kUnseenCauses] = {};

  // A round passes on what the rings held when it began, and then the completions.
  enum class Stage { kBetweenRounds, kRings, kCompletions };
  Stage stage_ = Stage::kBetweenRounds;
  uint64_t round_began_ns_ = 0;
  uint64_t round_bytes_ = 0;
  uint64_t rounds_ = 0;
  uint64_t awaited_round_ = 0;
  // A Completion is often read before its record, which is in another chunk, so it may wait for
  // the round's end. That chunk may even have grown after we looked at it, so it gets one more
  // round.
  std::vector<abi::Completion> completions_;
  size_t old_completions_ = 0;  // This many at the front are on their second round.
  size_t next_completion_ = 0;
  size_t kept_completions_ = 0;
  Ledger::Charge completions_memory_;

  uint64_t requested_ = 0;
  uint64_t sent_ = 0;
  // An answer waits here until the rings have been read up to it.
  std::optional<abi::Configured> answer_;
  uint64_t synced_ = 0;
  uint64_t started_with_ = 0;
  abi::KindSet kinds_sent_ = 0;
  bool rings_in_use_ = false;
  // Between the program's last hsa_shut_down and its next hsa_init, the agent hears of no session.
  bool suspended_ = false;
  bool has_stale_probes_ = false;
  uint64_t first_sync_after_stale_probes_ = 0;
};

}  // namespace rocprofd::daemon

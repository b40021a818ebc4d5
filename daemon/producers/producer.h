#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "base/unique_fd.h"
#include "base/units.h"
#include "daemon/event_loop.h"
#include "daemon/node/end_watch.h"
#include "daemon/node/identity.h"
#include "daemon/producers/agent_clock.h"
#include "daemon/producers/live_catalog.h"
#include "daemon/producers/loop_share.h"
#include "daemon/producers/record_sink.h"
#include "daemon/producers/shared_rings.h"
#include "rocprofd/abi/activity.h"
#include "rocprofd/abi/pc_sampling.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// No step waits longer for an agent, whose process may be stopped.
inline constexpr uint64_t kAgentPatienceNs = 2 * kSecond;

// One connected agent: tells it what its sinks want, and passes them what it records.
class Producer {
 public:
  // What outlives it.
  struct Services {
    const AgentClock& clock;
    Ledger& ledger;
    LoopShare& share;  // Its tenant's.
  };

  // Makes the shared memory and sends the Welcome. An agent of another protocol is turned away
  // instead: it hears a hang-up, which lets its program run, and its producer is passive.
  static absl::StatusOr<std::unique_ptr<Producer>> Welcome(UniqueFd socket,
                                                           ProcessIdentity identity,
                                                           const abi::Hello& hello_untrusted,
                                                           Services services, uint32_t ring_bytes);
  // Drains the rings a last time, and tells the sinks.
  ~Producer();

  const ProcessIdentity& identity() const { return identity_; }
  const std::string& tag() const { return tag_; }
  uint64_t key() const { return process_.key(); }
  bool passive() const { return !process_.reason().empty(); }
  bool turned_away() const { return turned_away_; }
  v1::Process Describe() const;
  // The thread traces that it had from an earlier connection are off.
  bool earlier_traces_ended() const { return earlier_traces_ended_; }
  // As of the last sync.
  const std::optional<abi::SamplingState>& sampling_state_untrusted() const { return sampling_; }
  // Likewise, with their times in nanoseconds.
  const std::vector<abi::BlockedQueue>& blocked_queues_untrusted() const { return blocked_; }
  uint32_t world_size() const { return world_size_; }
  // What the program passed to exit(), if it has called that.
  std::optional<uint8_t> exit_status_untrusted() const;
  // It is made when first asked for, since it takes a descriptor.
  const std::shared_ptr<EndWatch>& end_watch();

  // A new sink first gets the catalog: at once, unless that is too much for its tenant's share of
  // the loop. Both take effect in the agent with the next sync.
  void Attach(RecordSink& sink);
  void Detach(RecordSink& sink);

  // Asks the agent to set its probes to what the sinks now want, and to report the work that has
  // ended. Once HasSynced() is true of the result, the sinks have all of that.
  uint64_t RequestSync();
  bool HasSynced(uint64_t sync) const { return synced_ >= sync; }
  // Whether the program waited in hsa_init for this sync, and so has done nothing unrecorded.
  bool StartedWith(uint64_t sync) const { return sync <= started_with_; }

  // Sends the sync that has been requested, unless one is under way. True if it did.
  bool SendRequest();

  // Passes on what the rings hold, or what `turn` has time for. Returns how soon more is due.
  uint64_t Poll(const LoopShare::Turn& turn);
  bool idle() const { return !rings_in_use_ && !is_awaited(); }

  // Has the next polls pass on all that has been committed by now. It is awaited until then.
  void CatchUp();
  bool is_awaited() const { return rounds_ < awaited_round_; }
  // The same at once. False if its tenant's share of the loop ran out first.
  bool DrainAll();

  void OnMessage(std::span<const char> packet_untrusted);
  // Whether the agent says that it has left, although its program goes on.
  bool abandoned() const { return rings_->header_untrusted().abandoned != 0; }
  // The records that it says it has had no room for.
  double dropped_untrusted() const;
  bool has_sinks() const { return !sinks_.empty(); }
  int socket() const { return socket_.get(); }

 private:
  Producer(UniqueFd socket, ProcessIdentity identity, const abi::Hello& hello_untrusted,
           Services services, std::unique_ptr<SharedRings> rings);

  struct Newcomer {
    RecordSink* sink;
    LiveCatalog::Cursor unseen;
  };

  // These return false if the turn ended first, and then go on where they were.
  bool DoRound(const LoopShare::Turn& turn);
  bool TellNewcomers(const LoopShare::Turn& turn);
  bool PassOnCompletions(const LoopShare::Turn& turn);

  void OnAnswer(const abi::Configured& answer_untrusted);
  void AnswerForSuspendedAgent();
  void FinishSync();
  void KeepCompletion(const abi::Completion& completion);
  void OnCatalogRecords(std::span<char> bytes);
  void OnEventRecords(std::span<char> bytes);
  void OnBlockedQueues(const abi::BlockedQueues& message_untrusted);
  void PassOnLosses();
  void Report(v1::Gap gap);

  const UniqueFd socket_;
  const ProcessIdentity identity_;
  const std::string tag_;
  const uint32_t world_size_;
  const bool turned_away_;
  const AgentClock& clock_;
  LoopShare& share_;
  const std::unique_ptr<SharedRings> rings_;
  v1::Process process_;
  std::shared_ptr<EndWatch> end_watch_;
  std::vector<RecordSink*> sinks_;
  std::deque<Newcomer> newcomers_;  // Rounds wait for these, so the catalog stays as it is.
  LiveCatalog catalog_;
  std::optional<abi::SamplingState> sampling_;
  std::vector<abi::BlockedQueue> blocked_;
  uint64_t drops_seen_[abi::kMaxEventKinds] = {};
  uint32_t unseen_noticed_[abi::kUnseenCauses] = {};

  // A round passes on what the rings held when it began, and then the ripe completions.
  enum class Stage { kBetweenRounds, kRings, kCompletions };
  Stage stage_ = Stage::kBetweenRounds;
  uint64_t rounds_ = 0;
  uint64_t awaited_round_ = 0;

  // A Completion may be read before its record, if that is in a chunk that was looked at earlier.
  // So each waits for one more round.
  std::vector<abi::Completion> completions_;
  std::vector<abi::Completion> ripe_completions_;
  size_t ripe_passed_on_ = 0;
  MemoryCharge completions_memory_;

  // One Configure is under way at a time, so a stopped process's socket never fills.
  uint64_t requested_ = 0;
  uint64_t sent_ = 0;
  std::optional<abi::Configured> answer_;  // Until the rings have been read up to it.
  uint64_t synced_ = 0;
  uint64_t started_with_ = 0;
  abi::KindSet kinds_sent_ = 0;
  bool rings_in_use_ = false;

  // Between the program's last hsa_shut_down and its next hsa_init, the agent hears of no session.
  bool suspended_ = false;
  bool has_stale_probes_ = false;
  uint64_t first_sync_after_stale_probes_ = 0;
  bool earlier_traces_ended_ = false;
};

}  // namespace rocprofd::daemon

#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/unique_fd.h"
#include "daemon/node/identity.h"
#include "daemon/producers/agent_clock.h"
#include "daemon/producers/live_catalog.h"
#include "daemon/producers/record_sink.h"
#include "daemon/producers/shared_rings.h"
#include "rocprofd/abi/activity.h"
#include "rocprofd/abi/pc_sampling.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::daemon {

// One connected agent: tells it what its sinks want, and passes them what it records.
class Producer {
 public:
  // Makes the shared memory and sends the Welcome.
  static absl::StatusOr<std::unique_ptr<Producer>> Welcome(UniqueFd socket,
                                                           ProcessIdentity identity,
                                                           const abi::Hello& hello_untrusted,
                                                           const AgentClock& clock,
                                                           uint32_t ring_bytes);
  // Drains the rings a last time, and tells the sinks.
  ~Producer();

  const ProcessIdentity& identity() const { return identity_; }
  const std::string& tag() const { return tag_; }
  uint64_t key() const { return process_.key(); }
  bool passive() const { return !process_.reason().empty(); }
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

  // A new sink first gets the catalog. Both take effect in the agent with the next sync.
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

  // Passes on what the rings hold. Returns how soon that is due again; 0 if the agent is idle.
  uint64_t Poll();
  // Leaves nothing behind that was committed before the call.
  void DrainAll();

  void OnMessage(std::span<const char> packet_untrusted);
  // Whether the agent says that it has left, although its program goes on.
  bool abandoned() const { return rings_->header_untrusted().abandoned != 0; }
  bool has_sinks() const { return !sinks_.empty(); }
  int socket() const { return socket_.get(); }

 private:
  Producer(UniqueFd socket, ProcessIdentity identity, const abi::Hello& hello_untrusted,
           const AgentClock& clock, std::unique_ptr<SharedRings> rings);

  void Drain();
  void OnCatalogRecords(std::span<char> bytes);
  void OnEventRecords(std::span<char> bytes);
  void OnBlockedQueues(const abi::BlockedQueues& message_untrusted);
  void PassOnDrops();
  void ReportCorruptData();

  const UniqueFd socket_;
  const ProcessIdentity identity_;
  const std::string tag_;
  const uint32_t world_size_;
  const AgentClock& clock_;
  const std::unique_ptr<SharedRings> rings_;
  v1::Process process_;
  std::vector<RecordSink*> sinks_;
  LiveCatalog catalog_;
  std::optional<abi::SamplingState> sampling_;
  std::vector<abi::BlockedQueue> blocked_;
  uint64_t drops_seen_[abi::kMaxEventKinds] = {};

  // A Completion may be read before its record, if that is in a ring that was looked at earlier. So
  // each waits for one more round.
  std::vector<abi::Completion> completions_;
  std::vector<abi::Completion> ripe_completions_;

  // One Configure is under way at a time, so a stopped process's socket never fills.
  uint64_t requested_ = 0;
  uint64_t sent_ = 0;
  uint64_t synced_ = 0;
  uint64_t started_with_ = 0;
  abi::KindSet kinds_sent_ = 0;
  bool rings_in_use_ = false;
  bool earlier_traces_ended_ = false;
};

}  // namespace rocprofd::daemon

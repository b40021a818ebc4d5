#pragma once

#include <optional>
#include <string>

#include "daemon/flight/block_ring.h"
#include "daemon/flight/losses.h"
#include "daemon/producers/producer.h"
#include "daemon/sessions/open_work.h"
#include "daemon/tenants/ledger.h"

namespace rocprofd::daemon {

inline constexpr abi::KindSet kFlightKinds = abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH) |
                                             abi::KindBit(ROCPROFD_KIND_MEMORY_COPY) |
                                             abi::KindBit(ROCPROFD_KIND_MARKER);

// The end of one process's history. It stays as it is while the history goes on.
struct Excerpt {
  v1::Process process;
  uint64_t from_ns = 0;   // It is of the records that ended from then on. None has been evicted.
  uint64_t began_ns = 0;  // The same, or when the recorder met the process if that is later.
  uint64_t to_ns = 0;
  bool outgrew_ring = false;  // So `from_ns` is later than was asked for.
  HeldBlocks ended;           // The first of each kind may begin with older records.
  HeldBlocks open;            // However old.
  Names queues;
  Losses::Summary losses;
  std::optional<v1::Death> death;
};

// What one process has lately done and is doing, in bounded memory that outlives it.
class History final : public RecordSink {
 public:
  // `max_bytes` bounds the records that have ended, and the names that only they need.
  History(Producer& producer, uint64_t max_bytes, Ledger& ledger, capture::ColumnEncoder& encoder);
  ~History() override;

  // For an agent that had lost its connection.
  void Reconnect(Producer& producer);

  const ProcessIdentity& identity() const { return identity_; }
  const v1::Process& process() const { return process_; }
  const std::string& tag() const { return tag_; }
  // Unset while the agent is connected.
  std::optional<uint64_t> ended_ns() const { return ended_ns_; }
  const std::optional<v1::Death>& death() const { return death_; }
  const MemoryCharge& charge() const { return charge_; }

  // Call it regularly.
  void Tick(uint64_t now_ns);

  // When the oldest block that it could give up ended.
  std::optional<uint64_t> OldestBlockNs() const;
  void EvictForQuota();

  // How many dispatches and copies the process left in flight when it ended. Tells each death once.
  uint64_t TakeDeath() { return std::exchange(died_with_, 0); }
  // A dispatch that holds up its queue, `age_ns` after its submission. Tells each stall once.
  std::optional<rocprofd_dispatch_t> TakeStall(uint64_t age_ns, uint64_t now_ns);

  // As Producer::RequestSync(). An ended history has always synced.
  uint64_t RequestSync() { return producer_ != nullptr ? producer_->RequestSync() : 0; }
  bool HasSynced(uint64_t sync) const { return producer_ == nullptr || producer_->HasSynced(sync); }

  // From `last_ns` before `asked_ns`, or before the process's end; 0 takes all. Open work counts as
  // in flight only if the agent `has_synced`.
  Excerpt Cut(uint64_t last_ns, uint64_t asked_ns, bool has_synced);

  void AddProbesTo(abi::Probes& probes) const override;
  void OnCatalog(const rocprofd_record_t& record) override;
  void OnEvents(RecordRange records) override;
  void OnCompletions(std::span<const abi::Completion> completions) override;
  void OnDrops(unsigned kind, uint64_t count) override;
  void OnGap(v1::Gap gap) override;
  void OnProducerGone(bool program_goes_on) override;

 private:
  void Attach(Producer& producer);
  void CheckStart();
  void LookForDeath();
  std::optional<rocprofd_dispatch_t> FindStall(uint64_t submitted_by_ns);
  HeldBlocks EncodeOpenWork(rocprofd_work_status_t status);
  void Settle();

  const ProcessIdentity identity_;
  const std::string tag_;
  const uint64_t max_bytes_;
  const uint64_t began_ns_ = abi::BoottimeNs();
  capture::ColumnEncoder& encoder_;
  v1::Process process_;
  MemoryCharge charge_;

  Producer* producer_ = nullptr;
  std::optional<uint64_t> first_sync_;  // Until the agent has answered it.
  std::optional<uint64_t> ended_ns_;
  std::shared_ptr<EndWatch> end_watch_;  // Until the process has ended, or runs another program.
  std::optional<v1::Death> death_;

  HeldNames names_;
  BlockRing ring_;
  OpenWork open_work_{KernelFilter(v1::Trace())};
  Losses losses_;
  uint64_t quota_horizon_ns_ = 0;  // The ring's horizon when the quota last moved it.
  uint64_t last_stall_ns_ = 0;
  uint64_t range_end_dropped_ns_ = 0;  // Any range that was open then may have ended.

  // What was open, and what was there, when the process ended.
  HeldBlocks left_open_;
  size_t left_open_bytes_ = 0;
  Names left_queues_;
  uint64_t died_with_ = 0;
};

}  // namespace rocprofd::daemon

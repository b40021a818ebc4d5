#include "daemon/flight/history.h"

#include <algorithm>
#include <map>

#include "base/units.h"
#include "capture/copies.h"
#include "capture/time_span.h"

namespace rocprofd::daemon {
namespace {

// Enough records to compress well. A small ring still evicts in small steps.
size_t BlockBytes(uint64_t ring_bytes) { return std::clamp(ring_bytes / 8, 4 * kKB, 256 * kKB); }

// The history itself, its process's description and its losses.
constexpr size_t kOverheadBytes = 16 * kKB;

}  // namespace

History::History(Producer& producer, uint64_t max_bytes, Ledger& ledger,
                 capture::ColumnEncoder& encoder)
    : identity_(producer.identity()),
      tag_(producer.tag()),
      max_bytes_(max_bytes),
      encoder_(encoder),
      charge_(ledger, identity_.tenant),
      ring_(BlockBytes(max_bytes), encoder, names_) {
  Attach(producer);
}

History::~History() {
  if (producer_ != nullptr) producer_->Detach(*this);
}

void History::Reconnect(Producer& producer) {
  for (auto& block : std::exchange(left_open_, {})) ring_.Adopt(std::move(block));
  left_open_bytes_ = died_with_ = 0;
  left_queues_.clear();
  ended_ns_.reset();
  losses_.AddGap(v1::GAP_DISCONNECTED, abi::BoottimeNs());
  Attach(producer);
  first_sync_.reset();
}

void History::Attach(Producer& producer) {
  producer_ = &producer;
  producer.Attach(*this);
  end_watch_ = producer.end_watch();
  process_ = producer.Describe();
  if (producer.passive()) return losses_.AddGap(v1::GAP_PASSIVE_AGENT, Losses::kForEver);
  first_sync_ = producer.RequestSync();
}

void History::CheckStart() {
  if (!first_sync_ || !producer_->HasSynced(*first_sync_)) return;
  if (!producer_->StartedWith(*first_sync_)) losses_.AddGap(v1::GAP_JOINED_LATE, abi::BoottimeNs());
  first_sync_.reset();
}

// A process may outlive its agent's connection.
void History::LookForDeath() {
  if (producer_ != nullptr || !end_watch_) return;
  if (end_watch_->Look()) {
    death_ = std::exchange(end_watch_, nullptr)->death();
  } else if (identity_.program().WasReplaced()) {
    end_watch_.reset();
  }
}

void History::Tick(uint64_t now_ns) {
  LookForDeath();
  // A busy tenant's last dispatches of that code may still be in the rings.
  if (!names_.HasLeavers(now_ns) || !producer_->DrainAll()) return;
  ring_.Seal();
  capture::RecordList open;
  open_work_.ForEach([&](const rocprofd_record_t& record) {
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) open.Append(record);
  });
  names_.ReleaseLeavers(names_.Of(open, now_ns), now_ns);
  Settle();
}

std::optional<uint64_t> History::OldestBlockNs() const {
  if (!ring_.blocks().empty()) return ring_.blocks().front()->last_end_ns;
  return left_open_.empty() ? std::nullopt : ended_ns_;
}

void History::EvictForQuota() {
  if (ring_.blocks().empty()) {
    left_open_.clear();
    left_open_bytes_ = 0;
    losses_.AddGap(v1::GAP_OVER_QUOTA, Losses::kForEver);
  } else {
    ring_.EvictOldest();
    quota_horizon_ns_ = ring_.horizon_ns();
  }
  Settle();
}

std::optional<rocprofd_dispatch_t> History::TakeStall(uint64_t age_ns, uint64_t now_ns) {
  if (producer_ == nullptr || now_ns < age_ns || !FindStall(now_ns - age_ns)) return std::nullopt;
  if (!producer_->DrainAll()) return std::nullopt;  // Its end may be waiting for us.
  const std::optional<rocprofd_dispatch_t> stalled = FindStall(now_ns - age_ns);
  if (stalled) last_stall_ns_ = now_ns;
  return stalled;
}

// All that waits behind a stalled dispatch is part of the same event, and so is whatever else was
// in flight when that was told.
std::optional<rocprofd_dispatch_t> History::FindStall(uint64_t submitted_by_ns) {
  std::map<uint32_t, rocprofd_dispatch_t> oldest_of_queue;
  open_work_.ForEach([&](const rocprofd_record_t& record) {
    if (record.kind != ROCPROFD_KIND_KERNEL_DISPATCH || record.start_ns > submitted_by_ns) return;
    const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
    auto& oldest = oldest_of_queue.try_emplace(dispatch.queue_id, dispatch).first->second;
    if (dispatch.work.id < oldest.work.id) oldest = dispatch;
  });
  for (const auto& [queue_id, oldest] : oldest_of_queue) {
    if (oldest.work.submit_ns > last_stall_ns_) return oldest;
  }
  return std::nullopt;
}

Excerpt History::Cut(uint64_t last_ns, uint64_t asked_ns, bool has_synced) {
  LookForDeath();
  Excerpt excerpt{.process = process_, .open = left_open_, .queues = left_queues_, .death = death_};
  bool has_read_all = true;
  if (producer_ != nullptr) {
    has_read_all = has_synced || producer_->DrainAll();
    CheckStart();
    ring_.Seal();
    excerpt.process = producer_->Describe();
    // A GPU carries on while its process is stopped, so only a live agent can say what still runs.
    excerpt.open =
        EncodeOpenWork(has_synced ? ROCPROFD_WORK_IN_FLIGHT : ROCPROFD_WORK_COMPLETION_NOT_SEEN);
    excerpt.queues = names_.Queues();
    Settle();
  }
  excerpt.to_ns = ended_ns_.value_or(abi::BoottimeNs());
  const uint64_t end_ns = std::min(excerpt.to_ns, asked_ns);
  const uint64_t wanted_ns = last_ns != 0 && last_ns < end_ns ? end_ns - last_ns : 0;
  const uint64_t horizon_ns = ring_.horizon_ns();
  const uint64_t from_ns = horizon_ns != 0 ? std::max(wanted_ns, horizon_ns + 1) : wanted_ns;
  excerpt.from_ns = from_ns;
  excerpt.began_ns = std::min(std::max(from_ns, began_ns_), excerpt.to_ns);
  for (const auto& block : ring_.blocks()) {
    if (block->last_end_ns >= from_ns) excerpt.ended.push_back(block);
  }

  Losses losses = losses_;
  if (!has_read_all) losses.AddGap(v1::GAP_UNREAD, Losses::kForEver);
  if (first_sync_) losses.AddGap(v1::GAP_JOINED_LATE, Losses::kForEver);
  if (from_ns > wanted_ns && horizon_ns == quota_horizon_ns_) {
    losses.AddGap(v1::GAP_OVER_QUOTA, Losses::kForEver);
  } else {
    excerpt.outgrew_ring = last_ns != 0 && from_ns > wanted_ns;
  }
  excerpt.losses = losses.Since(from_ns);
  return excerpt;
}

HeldBlocks History::EncodeOpenWork(rocprofd_work_status_t status) {
  BlockRing open(BlockBytes(max_bytes_), encoder_, names_);
  capture::RecordList doubtful;
  open_work_.List(status, [&](const rocprofd_record_t& record) {
    if (record.kind != ROCPROFD_KIND_MARKER || record.start_ns > range_end_dropped_ns_)
      return open.Add(record);
    doubtful.Clear();
    rocprofd_record_t& copy = doubtful.Append(record);
    copy.status = ROCPROFD_WORK_COMPLETION_NOT_SEEN;
    open.Add(copy);
  });
  open.Seal();
  return open.blocks();
}

void History::Settle() {
  while (ring_.bytes() + names_.released_bytes() > max_bytes_ && !ring_.blocks().empty())
    ring_.EvictOldest();
  charge_.Set(kOverheadBytes + ring_.bytes() + names_.loaded_bytes() + names_.released_bytes() +
              open_work_.bytes() + left_open_bytes_);
}

void History::AddProbesTo(abi::Probes& probes) const {
  if (!producer_->passive()) probes.kinds |= kFlightKinds;
}

void History::OnCatalog(const rocprofd_record_t& record) {
  const bool has_room = names_.loaded_bytes() < LiveCatalog::kMaxBytes && !charge_.IsOverQuota();
  if (!has_room && record.operation != ROCPROFD_DESTROYED)
    return losses_.AddGap(v1::GAP_OVER_QUOTA, Losses::kForEver);
  names_.Add(record, abi::BoottimeNs());
  Settle();
}

void History::OnEvents(RecordRange records) {
  for (const rocprofd_record_t& record : records) {
    if (!abi::IsEventKind(record.kind) || !(kFlightKinds & abi::KindBit(record.kind))) continue;
    open_work_.Begin(record, [&](const rocprofd_record_t& whole) { ring_.Add(whole); });
  }
}

void History::OnCompletions(std::span<const abi::Completion> completions) {
  open_work_.Complete(completions, [&](const rocprofd_record_t& record) { ring_.Add(record); });
  const OpenWork::Overflow overflow = open_work_.TakeOverflow();
  if (overflow.work) losses_.AddGap(v1::GAP_TOO_MUCH_IN_FLIGHT, abi::BoottimeNs());
  // Every later snapshot lacks them among its open ranges.
  if (overflow.ranges) losses_.AddGap(v1::GAP_TOO_MANY_RANGES, Losses::kForEver);
  CheckStart();
  Settle();
}

void History::OnDrops(unsigned kind, uint64_t count) {
  if (kind == abi::kDroppedRangeEnds) {
    range_end_dropped_ns_ = abi::BoottimeNs();
    losses_.AddGap(v1::GAP_RANGE_ENDS_DROPPED, range_end_dropped_ns_);
  } else if (kFlightKinds & abi::KindBit(kind)) {
    losses_.AddDrops(kind, count, abi::BoottimeNs());
  }
}

// A name that the quota had no room for stays unknown.
void History::OnGap(v1::Gap gap) {
  losses_.AddGap(gap, gap == v1::GAP_OVER_QUOTA ? Losses::kForEver : abi::BoottimeNs());
}

void History::OnProducerGone(bool program_goes_on) {
  CheckStart();
  ended_ns_ = abi::BoottimeNs();
  if (program_goes_on) losses_.AddGap(v1::GAP_DISCONNECTED, Losses::kForEver);
  ring_.Seal();
  left_open_ = EncodeOpenWork(ROCPROFD_WORK_COMPLETION_NOT_SEEN);
  for (const auto& block : left_open_) left_open_bytes_ += block->bytes();
  if (!program_goes_on) {
    open_work_.ForEach([&](const rocprofd_record_t& record) {
      died_with_ += capture::IsWork(record.kind) && !capture::IsCopyByKernel(record);
    });
  }
  left_queues_ = names_.Queues();
  open_work_.Abandon(ROCPROFD_WORK_COMPLETION_NOT_SEEN, [](const rocprofd_record_t&) {});
  names_.ReleaseAll();
  producer_ = nullptr;
  LookForDeath();
  Settle();
}

}  // namespace rocprofd::daemon

// The rounds in which a Producer reads its agent's shared memory, and passes on the records.
#include <algorithm>
#include <array>

#include "capture/schema.h"
#include "daemon/ingest/producer.h"

namespace rocprofd::daemon {
namespace {

// This many Completions are passed on between two looks at the clock.
constexpr size_t kCompletionsPerStep = 1024;
// This is more work than a process may have open.
constexpr size_t kMaxWaitingCompletions = 1 << 20;
// An agent may bring this many drops from before its connection.
constexpr uint64_t kMaxEarlyDrops = uint64_t{1} << 32;

// The index is an abi::Unseen.
constexpr v1::Gap kUnseenGaps[] = {
    v1::GAP_UNTRACED_QUEUE,   v1::GAP_UNKNOWN_PACKET,     v1::GAP_UNSEEN_COPIES,
    v1::GAP_UNKNOWN_RUNTIME,  v1::GAP_TIMES_TAKEN,        v1::GAP_UNSEEN_CALLS,
    v1::GAP_UNSEEN_MARKERS,   v1::GAP_NO_ADDRESS_SPACE,   v1::GAP_NO_SCRATCH_EVENTS,
    v1::GAP_NO_DRIVER_EVENTS, v1::GAP_DRIVER_EVENTS_LOST, v1::GAP_UNSEEN_COLLECTIVES};
static_assert(std::size(kUnseenGaps) == abi::kUnseenCauses);

// Takes the place of a malformed record's kind, so that nobody looks further.
constexpr uint16_t kNoKind = UINT16_MAX;

// What the schemas say of the kinds that an agent may write among its events.
struct EventKind {
  uint16_t size = 0;  // It is 0 for a kind that an agent may not write.
  bool in_agent_clock = false;
  bool ends_later = false;
  bool is_range = false;
};

const std::array<EventKind, abi::kMaxKinds>& EventKindTable() {
  static const auto kTable = [] {
    std::array<EventKind, abi::kMaxKinds> table = {};
    for (const capture::Schema& schema : capture::AllSchemas()) {
      if (!abi::IsEventKind(schema.kind) || schema.scope != capture::Scope::kProcess) continue;
      table[schema.kind] = {schema.size, schema.timebase == capture::Timebase::kAgentClock,
                            schema.ends_later(), schema.shape == capture::Shape::kRange};
    }
    table[abi::kKindCompletion].size = sizeof(abi::Completion);
    table[abi::kKindCodePiece].size = sizeof(abi::CodePiece);
    return table;
  }();
  return kTable;
}

RecordRange RangeOf(std::span<char> bytes) {
  return {capture::RecordList::Iterator(bytes.data()),
          capture::RecordList::Iterator(bytes.data() + bytes.size())};
}

void ConvertTimes(const AgentClock& clock, rocprofd_record_t& record) {
  record.start_ns = clock.ToNs(record.start_ns);
  // A thread that moves between cores may see the clock step back by a hair.
  record.end_ns = std::max(record.start_ns, clock.ToNs(record.end_ns));
}

}  // namespace

bool Producer::ReadRound(const CpuBudget& budget) {
  if (stage_ == Stage::kBetweenRounds) {
    stage_ = Stage::kRings;
    round_began_ns_ = services_.loop.NowNs();
    round_bytes_ = 0;
  }
  if (stage_ == Stage::kRings && rings_in_use_) {
    if (!rings_->Drain([&](std::span<char> bytes) { OnCatalogRecords(bytes); },
                       [&](std::span<char> bytes) { OnEventRecords(bytes); },
                       [&] { return budget.IsSpent(); })) {
      consumer_->OnGap(v1::GAP_CORRUPT_DATA);
    }
    if (rings_->paused()) return false;
  }
  stage_ = Stage::kCompletions;
  if (rings_in_use_) PassOnPauses();
  if (!PassOnCompletions(budget)) return false;
  PassOnLosses();
  stage_ = Stage::kBetweenRounds;
  ++rounds_;
  consumer_->OnRoundEnd(round_began_ns_);
  return true;
}

bool Producer::PassOnCompletions(const CpuBudget& budget) {
  while (next_completion_ < completions_.size()) {
    const abi::Completion& completion = completions_[next_completion_++];
    if (!consumer_->OnCompletion(completion) && next_completion_ > old_completions_) {
      completions_[kept_completions_++] = completion;
    }
    if (next_completion_ % kCompletionsPerStep == 0 && budget.IsSpent()) return false;
  }
  completions_.resize(old_completions_ = std::exchange(kept_completions_, 0));
  next_completion_ = 0;
  return true;
}

inline void Producer::DeferCompletion(const abi::Completion& completion) {
  if (const size_t held = completions_.size(); held == completions_.capacity()) [[unlikely]] {
    if (held >= kMaxWaitingCompletions ||
        (held != 0 && completions_memory_.allowance().is_exceeded())) {
      return consumer_->OnGap(v1::GAP_OVER_QUOTA);
    }
    completions_.reserve(std::max(2 * held, kCompletionsPerStep));
    completions_memory_.Set(completions_.capacity() * sizeof completion);
  }
  completions_.push_back(completion);
}

void Producer::OnCatalogRecords(std::span<char> bytes) {
  for (const rocprofd_record_t& record : RangeOf(bytes)) {
    const capture::Schema* schema = capture::FindSchema(record.kind);
    if (record.kind == abi::kKindCatalogReset) {
      consumer_->OnCatalogReset();
    } else if (schema && schema->shape == capture::Shape::kName && record.size == schema->size) {
      consumer_->OnName(record);
    } else {
      consumer_->OnGap(v1::GAP_CORRUPT_DATA);
    }
  }
}

void Producer::PassOnPauses() {
  pauses_.Read(header_untrusted().pauses, services_.agent_clock,
               [this](const Pause& pause) { consumer_->OnPause(pause); });
}

void Producer::OnEventRecords(std::span<char> bytes) {
  PassOnPauses();
  const AgentClock& clock = services_.agent_clock;
  const auto& kinds = EventKindTable();
  bool has_events = false;
  round_bytes_ += bytes.size();
  for (size_t at = 0; at < bytes.size();) {
    auto& record = *reinterpret_cast<rocprofd_record_t*>(&bytes[at]);
    if (record.size == sizeof record && record.data_size == 0) [[likely]] {
      at += sizeof record;  // A constant step need not wait for the sizes to be loaded.
    } else {
      at += abi::TotalSize(record);
    }
    if (record.kind >= kinds.size() || record.size != kinds[record.kind].size) [[unlikely]] {
      record.kind = kNoKind;
      consumer_->OnGap(v1::GAP_CORRUPT_DATA);
      continue;
    }
    if (record.kind == abi::kKindCompletion) {
      // A range mostly ends on the thread that began it, whose records should stay in order.
      const bool is_range = record.operation < kinds.size() && kinds[record.operation].is_range;
      if (is_range) ConvertTimes(clock, record);
      if (!is_range || !consumer_->OnCompletion(record)) DeferCompletion(record);
      continue;
    }
    const EventKind& kind = kinds[record.kind];
    if (kind.in_agent_clock) ConvertTimes(clock, record);
    if (kind.ends_later && !kind.is_range)
      abi::As<rocprofd_work_t>(record).submit_ns = record.start_ns;
    if (kind.ends_later) consumer_->OnBegin(record);
    has_events |= !kind.ends_later;
  }
  if (has_events) consumer_->OnEvents(RangeOf(bytes));
  PassOnReadyCompletions();
}

// Joining work while its record is still in the cache is much cheaper than at the round's end. It
// stops at the first whose record has not been read, so that work still finishes in order.
void Producer::PassOnReadyCompletions() {
  const size_t end = std::min(completions_.size(), next_completion_ + 4 * kCompletionsPerStep);
  while (next_completion_ < end && consumer_->OnCompletion(completions_[next_completion_]))
    ++next_completion_;
  if (next_completion_ < completions_.size() / 2) return;
  completions_.erase(completions_.begin(), completions_.begin() + next_completion_);
  old_completions_ -= std::min(old_completions_, std::exchange(next_completion_, 0));
}

// No program drops a record every nanosecond. A count that says so, or that went backwards, has
// been overwritten, and would make the sums of a whole session wrap around.
void Producer::PassOnDrops(unsigned kind, uint64_t count) {
  const uint64_t possible = kMaxEarlyDrops + (services_.loop.NowNs() - connected_ns_);
  if (count > possible - drops_passed_on_) return consumer_->OnGap(v1::GAP_CORRUPT_DATA);
  drops_passed_on_ += count;
  consumer_->OnDrops(kind, count);
}

void Producer::PassOnLosses() {
  for (unsigned kind = 0; kind < abi::kMaxEventKinds; ++kind) {
    const uint64_t count = header_untrusted().dropped[kind].load(std::memory_order_relaxed);
    if (count != drops_seen_[kind])
      PassOnDrops(kind, count - std::exchange(drops_seen_[kind], count));
  }
  for (size_t cause = 0; cause < abi::kUnseenCauses; ++cause) {
    const uint32_t count = header_untrusted().unseen[cause].load(std::memory_order_relaxed);
    if (std::exchange(unseen_noticed_[cause], count) != count) consumer_->OnGap(kUnseenGaps[cause]);
  }
}

}  // namespace rocprofd::daemon

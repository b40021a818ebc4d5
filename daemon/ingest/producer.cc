#include "daemon/ingest/producer.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/unix_socket.h"
#include "capture/schema.h"
#include "rocprofd/abi/gpu_lease.h"

namespace rocprofd::daemon {
namespace {

// Calls can fill the shared memory in a few milliseconds. Polling more often than this slows the
// writer, and less often than the other limit would delay subscribers.
constexpr uint64_t kMinPollNs = kMillisecond, kMaxPollNs = 10 * kMillisecond;
// More than any program has been seen to write of work and markers.
constexpr uint64_t kPeakBytesPerMillisecond = 3 * kMB / 2;
// So many are passed on between two looks at the clock.
constexpr size_t kCompletionsPerStep = 1024;
// More than a process may have open.
constexpr size_t kMaxWaitingCompletions = 1 << 20;
constexpr size_t kMaxWaitingFaults = 4;

// By abi::Unseen.
constexpr v1::Gap kUnseenGaps[] = {
    v1::GAP_UNTRACED_QUEUE,   v1::GAP_UNKNOWN_PACKET,     v1::GAP_UNSEEN_COPIES,
    v1::GAP_UNKNOWN_RUNTIME,  v1::GAP_TIMES_TAKEN,        v1::GAP_UNSEEN_CALLS,
    v1::GAP_UNSEEN_MARKERS,   v1::GAP_NO_ADDRESS_SPACE,   v1::GAP_NO_SCRATCH_EVENTS,
    v1::GAP_NO_DRIVER_EVENTS, v1::GAP_DRIVER_EVENTS_LOST, v1::GAP_UNSEEN_COLLECTIVES};
static_assert(std::size(kUnseenGaps) == abi::kUnseenCauses);

// Takes the place of a malformed record's kind, so that nobody looks further.
constexpr uint16_t kNoKind = UINT16_MAX;

// What the rows say of the kinds that an agent may write among its events.
struct EventKind {
  uint16_t size = 0;  // 0 for the other kinds.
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

absl::StatusOr<std::unique_ptr<Producer>> Producer::Welcome(Greeting& greeting,
                                                            Services& services) {
  ASSIGN_OR_RETURN(auto rings, SharedRings::Create(services.options.ring_bytes));
  const abi::Welcome welcome{.protocol_version = abi::kProtocolVersion,
                             .clock = services.agent_clock.source(),
                             .chunk_count = rings->chunk_count(),
                             .chunk_bytes = rings->chunk_bytes()};
  const bool turned_away = greeting.hello_untrusted.protocol_version != abi::kProtocolVersion;
  if (turned_away) {
    shutdown(greeting.socket.get(), SHUT_RDWR);
  } else if (!SendWithDescriptor(greeting.socket.get(), welcome, rings->fd())) {
    return ErrnoStatus("cannot answer it");
  }
  return std::unique_ptr<Producer>(new Producer(std::move(greeting.socket),
                                                greeting.identity.tenant, services,
                                                std::move(rings), turned_away));
}

Producer::Producer(UniqueFd socket, const Tenant& tenant, Services& services,
                   std::unique_ptr<SharedRings> rings, bool turned_away)
    : services_(services),
      socket_(std::move(socket)),
      turned_away_(turned_away),
      rings_(std::move(rings)),
      completions_memory_(services.ledger, tenant, Resource::kMemory) {}

Producer::~Producer() { services_.loop.Unwatch(socket_.get()); }

void Producer::Start(Consumer& consumer, std::function<void()> wake) {
  consumer_ = &consumer;
  wake_ = std::move(wake);
  WatchSocket();
  RequestSync();  // The program waits for the first.
}

void Producer::KeepWaiting(UniqueFd socket) {
  services_.loop.Unwatch(socket_.get());
  socket_ = std::move(socket);
  has_hung_up_ = false;
  was_kept_waiting_ = true;
  WatchSocket();
}

// The reading is left to Poll(), where the tenant pays for it.
void Producer::WatchSocket() {
  services_.loop.Watch(socket_.get(), EPOLLIN, [this] {
    is_readable_ = true;
    wake_();
  });
}

// One that was turned away is never spoken to, so nobody may wait for it.
uint64_t Producer::RequestSync() {
  if (turned_away_) return synced_;
  wake_();
  return requested_ = sent_ + 1;
}

// A scrape that comes just after `hang` must not replace its answer with one that has no names.
uint64_t Producer::RequestActivity(bool is_for_hang) {
  wants_activity_ = true;
  if (is_for_hang) hang_asks_until_ns_ = services_.loop.NowNs() + 2 * kAgentTimeoutNs;
  return RequestSync();
}

void Producer::SendActivityRequest() {
  const uint64_t now_ns = services_.loop.NowNs();
  if (suspended_) {  // It has no queues.
    queue_reading_ =
        std::make_shared<QueueReading>(QueueReading{.is_whole = true, .taken_ns = now_ns});
    return;
  }
  partial_reading_ = std::make_unique<QueueReading>();
  const abi::ActivityRequest request{.is_for_hang = now_ns < hang_asks_until_ns_};
  send(socket_.get(), &request, sizeof request, MSG_NOSIGNAL);
}

void Producer::SendSync(const abi::Probes& probes) {
  if (std::exchange(wants_activity_, false)) SendActivityRequest();
  const abi::Configure configure{.sequence = requested_, .probes = probes};
  // A call that was under way when recording ended may have left half of a record.
  if (!rings_in_use_) rings_->Skip();
  sent_ = requested_;
  kinds_sent_ = probes.kinds;
  rings_in_use_ |= probes.NeedsMemory();
  // Sending fails only if the agent has gone, which the socket will tell.
  if (suspended_) {
    AnswerForSuspendedAgent();
  } else if (probes.NeedsMemory()) {
    SendWithDescriptor(socket_.get(), configure, rings_->fd());
  } else {
    send(socket_.get(), &configure, sizeof configure, MSG_NOSIGNAL);
  }
  wake_();
}

uint64_t Producer::Poll(const CpuBudget& budget) {
  while (is_readable_ && !budget.IsSpent()) ReadMessage();
  if (rings_in_use_ || is_behind()) {
    do {
      if (!ReadRound(budget)) return 0;
    } while (is_behind());
  }
  for (auto& [fault, queues] : std::exchange(faults_, {}))
    consumer_->OnGpuFault(fault, std::move(queues));
  if (answer_) FinishSync();
  if (is_readable_) return 0;
  return rings_in_use_ ? NextMultiple(services_.loop.NowNs(), PollPeriodNs()) : kNever;
}

uint64_t Producer::PollPeriodNs() const {
  const uint64_t ring_bytes = services_.options.ring_bytes;
  if ((kinds_sent_ & capture::kCallKinds) || round_bytes_ > ring_bytes / 8) return kMinPollNs;
  return std::clamp(ring_bytes / kPeakBytesPerMillisecond * kMillisecond, kMinPollNs, kMaxPollNs);
}

// A round that is under way may already have passed some of it by.
void Producer::CatchUp() {
  awaited_round_ = rounds_ + (stage_ == Stage::kBetweenRounds ? 1 : 2);
  wake_();
}

void Producer::ReadMessage() {
  char bytes[abi::kMaxMessageBytes];
  const ssize_t size = recv(socket_.get(), bytes, sizeof bytes, 0);
  // A peer that ends with our messages unread causes one ECONNRESET, ahead of its own last ones.
  if (size < 0 && (errno == EINTR || errno == ECONNRESET)) return;
  if (size > 0) return OnMessage({bytes, bytes + size});
  is_readable_ = false;
  if (size < 0 && errno == EAGAIN) return;
  has_hung_up_ = true;
  services_.loop.Unwatch(socket_.get());
}

void Producer::OnMessage(std::span<const char> packet_untrusted) {
  if (turned_away_) return;
  if (abi::SamplingState state; abi::ParseMessage(packet_untrusted, state)) sampling_ = state;
  if (abi::BlockedQueues blocked; abi::ParseMessage(packet_untrusted, blocked)) {
    blocked_.clear();
    for (const abi::BlockedQueue& queue : blocked.queues) {
      if (queue.gpu_id == 0) break;
      blocked_.push_back(
          {queue.gpu_id, queue.queue_id, services_.agent_clock.ToNs(queue.submitted)});
    }
  }
  if (partial_reading_) {
    // The agent has looked just before its first message.
    if (partial_reading_->taken_ns == 0) partial_reading_->taken_ns = services_.loop.NowNs();
    partial_reading_->Add(packet_untrusted);
    if (partial_reading_->is_whole) queue_reading_ = std::move(partial_reading_);
  } else {
    unasked_reading_.Add(packet_untrusted);
  }
  if (abi::GpuFault fault;
      abi::ParseMessage(packet_untrusted, fault) && faults_.size() < kMaxWaitingFaults) {
    faults_.emplace_back(fault, std::exchange(unasked_reading_, {}));
    CatchUp();
  }
  abi::LeasesEnded notice;
  earlier_leases_ended_ |= abi::ParseMessage(packet_untrusted, notice);
  if (abi::Configured answer; abi::ParseMessage(packet_untrusted, answer)) OnAnswer(answer);
  if (abi::Suspend suspend; abi::ParseMessage(packet_untrusted, suspend)) {
    suspended_ = true;
    send(socket_.get(), &suspend, sizeof suspend, MSG_NOSIGNAL | MSG_DONTWAIT);
    AnswerForSuspendedAgent();
  }
  if (abi::Resume resume; abi::ParseMessage(packet_untrusted, resume)) {
    suspended_ = false;
    const uint64_t sync = RequestSync();
    if (std::exchange(has_stale_probes_, false)) first_sync_after_stale_probes_ = sync;
  }
}

void Producer::OnAnswer(const abi::Configured& answer_untrusted) {
  if (answer_untrusted.sequence != sent_ || synced_ == sent_ || answer_) return;
  answer_ = answer_untrusted;
  CatchUp();
}

// Without a runtime it has no work to report, and the next hsa_init will wait for its probes.
void Producer::AnswerForSuspendedAgent() {
  // One that has hung up must not seem to be there still.
  if (pollfd peer{.fd = socket_.get(), .events = POLLRDHUP}; poll(&peer, 1, 0) > 0) return;
  has_stale_probes_ |= synced_ != sent_ && !answer_;
  OnAnswer({.sequence = sent_});
}

void Producer::FinishSync() {
  const abi::Configured answer = *std::exchange(answer_, std::nullopt);
  synced_ = sent_;
  if (answer.from_the_start != 0 && synced_ == 1) started_with_ = synced_;
  if (answer.from_the_start == 0 && synced_ == first_sync_after_stale_probes_) {
    consumer_->OnGap(v1::GAP_JOINED_LATE);
  }
  if (rings_in_use_ && kinds_sent_ == 0) {
    // An idle process costs neither side any memory. The agent will send its catalog again.
    rings_in_use_ = false;
    rings_->DiscardPages();
    completions_ = std::vector<abi::Completion>();
    old_completions_ = 0;
    completions_memory_.Set(0);
  }
  consumer_->OnSynced(answer);
}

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
      at += sizeof record;  // Without waiting for the sizes to be loaded.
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

void Producer::PassOnLosses() {
  for (unsigned kind = 0; kind < abi::kMaxEventKinds; ++kind) {
    const uint64_t count = header_untrusted().dropped[kind].load(std::memory_order_relaxed);
    if (count <= drops_seen_[kind]) continue;
    consumer_->OnDrops(kind, count - std::exchange(drops_seen_[kind], count));
  }
  for (size_t cause = 0; cause < abi::kUnseenCauses; ++cause) {
    const uint32_t count = header_untrusted().unseen[cause].load(std::memory_order_relaxed);
    if (std::exchange(unseen_noticed_[cause], count) != count) consumer_->OnGap(kUnseenGaps[cause]);
  }
}

}  // namespace rocprofd::daemon

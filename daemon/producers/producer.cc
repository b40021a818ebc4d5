#include "daemon/producers/producer.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "base/unix_socket.h"
#include "capture/schema.h"
#include "daemon/node/gpu_processes.h"
#include "rocprofd/abi/thread_trace.h"

namespace rocprofd::daemon {
namespace {

// Calls can fill the shared memory in a few milliseconds. Polling more often than this slows the
// writer.
constexpr uint64_t kCallPollNs = kMillisecond;
constexpr uint64_t kWorkPollNs = 4 * kMillisecond;
constexpr abi::KindSet kCalls =
    abi::KindBit(ROCPROFD_KIND_HSA_CALL) | abi::KindBit(ROCPROFD_KIND_HIP_CALL);
// So many are passed on between two looks at the clock.
constexpr size_t kCompletionsPerStep = 1024;
constexpr size_t kCatalogBytesPerStep = 64 * kKB;
// More than any sink keeps open.
constexpr size_t kMaxWaitingCompletions = 1 << 20;

// By abi::Unseen.
constexpr v1::Gap kUnseenGaps[] = {v1::GAP_UNTRACED_QUEUE, v1::GAP_UNKNOWN_PACKET,
                                   v1::GAP_UNSEEN_COPIES,  v1::GAP_UNKNOWN_RUNTIME,
                                   v1::GAP_TIMES_TAKEN,    v1::GAP_UNSEEN_CALLS,
                                   v1::GAP_UNSEEN_MARKERS, v1::GAP_NO_ADDRESS_SPACE};
static_assert(std::size(kUnseenGaps) == abi::kUnseenCauses);

// Takes the place of a malformed record's kind, so that no sink looks further.
constexpr uint16_t kNoKind = UINT16_MAX;

using Turn = LoopShare::Turn;
using StructSizes = std::array<uint16_t, abi::kMaxKinds>;

// By kind, of the records that belong in the rings of events. The others have 0.
const StructSizes& EventSizes() {
  static const StructSizes kSizes = [] {
    StructSizes sizes = {};
    for (const capture::Schema& schema : capture::AllSchemas()) {
      if (abi::IsEventKind(schema.kind)) sizes[schema.kind] = schema.size;
    }
    sizes[abi::kKindCompletion] = sizeof(abi::Completion);
    sizes[abi::kKindCodePiece] = sizeof(abi::CodePiece);
    return sizes;
  }();
  return kSizes;
}

std::string WhyTurnedAway(const abi::Hello& hello_untrusted) {
  const std::string version = ValidUtf8(abi::GetText(hello_untrusted.agent_version));
  return fmt::format(
      "its agent{} speaks protocol {}, and the daemon ({}) speaks {}; {}",
      version.empty() ? "" : " (" + version + ")", hello_untrusted.protocol_version,
      ROCPROFD_VERSION, abi::kProtocolVersion,
      hello_untrusted.protocol_version < abi::kProtocolVersion
          ? "restart the program with the daemon's release of the agent"
          : "upgrade and restart the daemon, or restart the program with its release of the agent");
}

RecordRange RangeOf(std::span<char> bytes) {
  return {capture::RecordList::Iterator(bytes.data()),
          capture::RecordList::Iterator(bytes.data() + bytes.size())};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Producer>> Producer::Welcome(UniqueFd socket,
                                                            ProcessIdentity identity,
                                                            const abi::Hello& hello_untrusted,
                                                            Services services,
                                                            uint32_t ring_bytes) {
  ASSIGN_OR_RETURN(auto rings, SharedRings::Create(ring_bytes));
  const abi::Welcome welcome{.protocol_version = abi::kProtocolVersion,
                             .clock = services.clock.source(),
                             .chunk_count = rings->chunk_count(),
                             .chunk_bytes = rings->chunk_bytes()};
  if (hello_untrusted.protocol_version != abi::kProtocolVersion) {
    shutdown(socket.get(), SHUT_RDWR);
  } else if (!SendWithDescriptor(socket.get(), welcome, rings->fd())) {
    return ErrnoStatus("cannot answer it");
  }
  return std::unique_ptr<Producer>(new Producer(std::move(socket), std::move(identity),
                                                hello_untrusted, services, std::move(rings)));
}

Producer::Producer(UniqueFd socket, ProcessIdentity identity, const abi::Hello& hello_untrusted,
                   Services services, std::unique_ptr<SharedRings> rings)
    : socket_(std::move(socket)),
      identity_(std::move(identity)),
      tag_(abi::GetText(hello_untrusted.tag)),
      world_size_(hello_untrusted.world_size),
      turned_away_(hello_untrusted.protocol_version != abi::kProtocolVersion),
      clock_(services.clock),
      share_(services.share),
      rings_(std::move(rings)),
      process_(daemon::Describe(identity_, hello_untrusted.instance)),
      catalog_(services.ledger, identity_.tenant),
      completions_memory_(services.ledger, identity_.tenant) {
  const size_t gpus = std::min<size_t>(hello_untrusted.gpu_count, abi::kMaxGpusPerProcess);
  process_.mutable_gpu_ids()->Assign(hello_untrusted.gpu_ids, hello_untrusted.gpu_ids + gpus);
  process_.set_reason(turned_away_ ? WhyTurnedAway(hello_untrusted)
                                   : ValidUtf8(abi::GetText(hello_untrusted.passive_reason)));
  process_.set_agent_version(ValidUtf8(abi::GetText(hello_untrusted.agent_version)));
  process_.set_runtime_library(ValidUtf8(abi::GetText(hello_untrusted.runtime_library)));
  if (hello_untrusted.rank_plus_one != 0) process_.set_rank(hello_untrusted.rank_plus_one - 1);
}

Producer::~Producer() {
  if (has_sinks() && !DrainAll()) Report(v1::GAP_UNREAD);
  if (end_watch_ && end_watch_->Look() && !passive() && !abandoned())
    end_watch_->NoteAgentsWord(exit_status_untrusted());
  for (RecordSink* sink : std::exchange(sinks_, {})) sink->OnProducerGone(abandoned());
}

v1::Process Producer::Describe() const {
  v1::Process process = process_;
  process.set_agent_state(passive()        ? v1::AGENT_STATE_PASSIVE
                          : sinks_.empty() ? v1::AGENT_STATE_IDLE
                                           : v1::AGENT_STATE_RECORDING);
  process.set_queues(rings_->header_untrusted().queues);
  process.set_untraced_queues(rings_->header_untrusted().untraced_queues);
  return process;
}

std::optional<uint8_t> Producer::exit_status_untrusted() const {
  const uint32_t plus_one = rings_->header_untrusted().exit_status_plus_one;
  return plus_one != 0 ? std::optional<uint8_t>(plus_one - 1) : std::nullopt;
}

const std::shared_ptr<EndWatch>& Producer::end_watch() {
  if (!end_watch_) end_watch_ = std::make_shared<EndWatch>(identity_.id);
  return end_watch_;
}

void Producer::Attach(RecordSink& sink) {
  end_watch();     // It must begin while the process lives.
  PassOnLosses();  // Earlier ones are not this sink's.
  sinks_.push_back(&sink);
  if (catalog_.is_partial()) sink.OnGap(v1::GAP_OVER_QUOTA);
  newcomers_.push_back({&sink, LiveCatalog::Cursor(catalog_)});
  TellNewcomers(Turn(share_, Turn::Kind::kOverdraft));
}

void Producer::Detach(RecordSink& sink) {
  std::erase(sinks_, &sink);
  if (sinks_.empty()) end_watch_.reset();
  std::erase_if(newcomers_, [&](const Newcomer& newcomer) { return newcomer.sink == &sink; });
}

// One that was turned away is never spoken to, so nobody may wait for it.
uint64_t Producer::RequestSync() { return turned_away_ ? synced_ : requested_ = sent_ + 1; }

uint64_t Producer::Poll(const Turn& turn) {
  do {
    if (!DoRound(turn)) return 0;
  } while (is_awaited());
  if (answer_) FinishSync();
  if (idle()) return kNever;
  return (kinds_sent_ & kCalls) || !ripe_completions_.empty() ? kCallPollNs : kWorkPollNs;
}

// One new round reads it all, and in the next its completions are ripe.
void Producer::CatchUp() { awaited_round_ = rounds_ + (stage_ == Stage::kBetweenRounds ? 2 : 3); }

bool Producer::DrainAll() {
  CatchUp();
  Poll(Turn(share_, Turn::Kind::kOverdraft));
  return !is_awaited();
}

void Producer::OnMessage(std::span<const char> packet_untrusted) {
  if (abi::SamplingState state; abi::ParseMessage(packet_untrusted, state)) sampling_ = state;
  if (abi::BlockedQueues blocked; abi::ParseMessage(packet_untrusted, blocked))
    OnBlockedQueues(blocked);
  abi::ThreadTracesEnded notice;
  earlier_traces_ended_ |= abi::ParseMessage(packet_untrusted, notice);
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
  synced_ = sent_;
  if (answer_->from_the_start != 0 && synced_ == 1) started_with_ = synced_;
  if (answer_->from_the_start == 0 && synced_ == first_sync_after_stale_probes_) {
    Report(v1::GAP_JOINED_LATE);
  }
  answer_.reset();
  if (rings_in_use_ && kinds_sent_ == 0) {
    // An idle process costs neither side any memory. The agent will send its catalog again.
    rings_in_use_ = false;
    rings_->DiscardPages();
    catalog_.Clear();
    completions_ = std::vector<abi::Completion>();
    ripe_completions_ = std::vector<abi::Completion>();
    completions_memory_.Set(0);
  }
}

bool Producer::SendRequest() {
  if (requested_ == sent_ || synced_ != sent_) return false;
  abi::Configure configure{.sequence = requested_};
  for (const RecordSink* sink : sinks_) sink->AddProbesTo(configure.probes);
  // A call that was under way when recording ended may have left half of a record.
  if (!rings_in_use_) rings_->Skip();
  sent_ = requested_;
  kinds_sent_ = configure.probes.kinds;
  rings_in_use_ |= configure.probes.NeedsMemory();
  // Sending fails only if the agent has gone, which the socket will tell.
  if (suspended_) {
    AnswerForSuspendedAgent();
  } else if (configure.probes.NeedsMemory()) {
    SendWithDescriptor(socket_.get(), configure, rings_->fd());
  } else {
    send(socket_.get(), &configure, sizeof configure, MSG_NOSIGNAL);
  }
  return true;
}

bool Producer::DoRound(const Turn& turn) {
  if (!TellNewcomers(turn)) return false;
  if (stage_ != Stage::kCompletions && rings_in_use_) {
    stage_ = Stage::kRings;
    if (!rings_->Drain([&](std::span<char> bytes) { OnCatalogRecords(bytes); },
                       [&](std::span<char> bytes) { OnEventRecords(bytes); },
                       [&] { return turn.IsOver(); })) {
      Report(v1::GAP_CORRUPT_DATA);
    }
    if (rings_->paused()) return false;
  }
  stage_ = Stage::kCompletions;
  PassOnLosses();
  if (!PassOnCompletions(turn)) return false;
  stage_ = Stage::kBetweenRounds;
  ++rounds_;
  return true;
}

bool Producer::TellNewcomers(const Turn& turn) {
  for (size_t bytes = 0; !newcomers_.empty();) {
    Newcomer& newcomer = newcomers_.front();
    if (const rocprofd_record_t* record = newcomer.unseen.Next()) {
      newcomer.sink->OnCatalog(*record);
      bytes += abi::TotalSize(*record);
    } else {
      newcomers_.pop_front();
    }
    if (bytes < kCatalogBytesPerStep) continue;
    if (turn.IsOver()) return false;
    bytes = 0;
  }
  return true;
}

bool Producer::PassOnCompletions(const Turn& turn) {
  for (std::span left = std::span(ripe_completions_).subspan(ripe_passed_on_);;) {
    const std::span step = left.first(std::min(left.size(), kCompletionsPerStep));
    for (RecordSink* sink : sinks_) sink->OnCompletions(step);
    ripe_passed_on_ += step.size();
    left = left.subspan(step.size());
    if (left.empty()) break;
    if (turn.IsOver()) return false;
  }
  ripe_passed_on_ = 0;
  ripe_completions_.clear();
  ripe_completions_.swap(completions_);
  return true;
}

void Producer::KeepCompletion(const abi::Completion& completion) {
  if (const size_t held = completions_.size(); held == completions_.capacity()) [[unlikely]] {
    if (held >= kMaxWaitingCompletions || (held != 0 && completions_memory_.IsOverQuota())) {
      return Report(v1::GAP_OVER_QUOTA);
    }
    completions_.reserve(std::max(2 * held, kCompletionsPerStep));
    completions_memory_.Set((completions_.capacity() + ripe_completions_.capacity()) *
                            sizeof completion);
  }
  completions_.push_back(completion);
}

void Producer::OnCatalogRecords(std::span<char> bytes) {
  for (const rocprofd_record_t& record : RangeOf(bytes)) {
    const capture::Schema* schema = capture::FindSchema(record.kind);
    if (record.kind == abi::kKindCatalogReset) {
      catalog_.Clear();
    } else if (schema == nullptr || abi::IsEventKind(record.kind) || record.size != schema->size) {
      Report(v1::GAP_CORRUPT_DATA);
    } else if (catalog_.Apply(record)) {
      for (RecordSink* sink : sinks_) sink->OnCatalog(record);
    } else {
      Report(v1::GAP_OVER_QUOTA);
    }
  }
}

void Producer::OnEventRecords(std::span<char> bytes) {
  const AgentClock& clock = clock_;
  const StructSizes& sizes = EventSizes();
  for (size_t at = 0; at < bytes.size();) {
    auto& record = *reinterpret_cast<rocprofd_record_t*>(&bytes[at]);
    if (record.size == sizeof record && record.data_size == 0) [[likely]] {
      at += sizeof record;  // Without waiting for the sizes to be loaded.
    } else {
      at += abi::TotalSize(record);
    }
    if (record.kind >= sizes.size() || record.size != sizes[record.kind]) [[unlikely]] {
      record.kind = kNoKind;
      Report(v1::GAP_CORRUPT_DATA);
      continue;
    }
    if (record.kind == ROCPROFD_KIND_PC_SAMPLE) continue;  // Timed by the device, in nanoseconds.
    const bool is_completion = record.kind == abi::kKindCompletion;
    if (!is_completion || record.operation == ROCPROFD_KIND_MARKER) {
      record.start_ns = clock.ToNs(record.start_ns);
      // A thread that moves between cores may see the clock step back by a hair.
      record.end_ns = std::max(record.start_ns, clock.ToNs(record.end_ns));
    }
    if (is_completion && record.status != ROCPROFD_WORK_IN_FLIGHT) KeepCompletion(record);
  }
  for (RecordSink* sink : sinks_) sink->OnEvents(RangeOf(bytes));
}

void Producer::OnBlockedQueues(const abi::BlockedQueues& message_untrusted) {
  blocked_.clear();
  for (const abi::BlockedQueue& queue : message_untrusted.queues) {
    if (queue.gpu_id == 0) break;
    blocked_.push_back({queue.gpu_id, queue.queue_id, clock_.ToNs(queue.submitted)});
  }
}

void Producer::PassOnLosses() {
  for (unsigned kind = 0; kind < abi::kMaxEventKinds; ++kind) {
    const uint64_t count = rings_->header_untrusted().dropped[kind].load(std::memory_order_relaxed);
    if (count <= drops_seen_[kind]) continue;
    for (RecordSink* sink : sinks_) sink->OnDrops(kind, count - drops_seen_[kind]);
    drops_seen_[kind] = count;
  }
  for (size_t cause = 0; cause < abi::kUnseenCauses; ++cause) {
    const uint32_t count = rings_->header_untrusted().unseen[cause].load(std::memory_order_relaxed);
    if (std::exchange(unseen_noticed_[cause], count) != count) Report(kUnseenGaps[cause]);
  }
}

double Producer::dropped_untrusted() const {
  double sum = 0;
  for (const auto& count : rings_->header_untrusted().dropped) sum += count;
  return sum;
}

void Producer::Report(v1::Gap gap) {
  for (RecordSink* sink : sinks_) sink->OnGap(gap);
}

}  // namespace rocprofd::daemon

#include "daemon/producers/producer.h"

#include <sys/socket.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "base/unix_socket.h"
#include "capture/schema.h"
#include "daemon/node/topology.h"
#include "rocprofd/abi/thread_trace.h"

namespace rocprofd::daemon {
namespace {

constexpr uint32_t kRingsPerProcess = 128;
// Calls can fill a ring in a few milliseconds. Polling more often than this slows the writer.
constexpr uint64_t kCallPollNs = kMillisecond;
constexpr uint64_t kWorkPollNs = 4 * kMillisecond;
constexpr abi::KindSet kCalls =
    abi::KindBit(ROCPROFD_KIND_HSA_CALL) | abi::KindBit(ROCPROFD_KIND_HIP_CALL);

RecordRange RangeOf(std::span<char> bytes) {
  return {capture::RecordList::Iterator(bytes.data()),
          capture::RecordList::Iterator(bytes.data() + bytes.size())};
}

}  // namespace

absl::StatusOr<std::unique_ptr<Producer>> Producer::Welcome(UniqueFd socket,
                                                            ProcessIdentity identity,
                                                            const abi::Hello& hello_untrusted,
                                                            const AgentClock& clock,
                                                            uint32_t ring_bytes) {
  if (hello_untrusted.protocol_version == 0) return absl::DataLossError("it names no protocol");
  ASSIGN_OR_RETURN(auto rings, SharedRings::Create(kRingsPerProcess, ring_bytes));
  const abi::Welcome welcome{
      .protocol_version = std::min(hello_untrusted.protocol_version, abi::kProtocolVersion),
      .clock = clock.source(),
      .ring_count = kRingsPerProcess,
      .ring_bytes = ring_bytes};
  if (!SendWithDescriptor(socket.get(), welcome, rings->fd())) {
    return ErrnoStatus("cannot answer it");
  }
  return std::unique_ptr<Producer>(new Producer(std::move(socket), std::move(identity),
                                                hello_untrusted, clock, std::move(rings)));
}

Producer::Producer(UniqueFd socket, ProcessIdentity identity, const abi::Hello& hello_untrusted,
                   const AgentClock& clock, std::unique_ptr<SharedRings> rings)
    : socket_(std::move(socket)),
      identity_(std::move(identity)),
      tag_(abi::GetText(hello_untrusted.tag)),
      world_size_(hello_untrusted.world_size),
      clock_(clock),
      rings_(std::move(rings)),
      process_(daemon::Describe(identity_, hello_untrusted.instance)) {
  const size_t gpus = std::min<size_t>(hello_untrusted.gpu_count, abi::kMaxGpusPerProcess);
  process_.mutable_gpu_ids()->Assign(hello_untrusted.gpu_ids, hello_untrusted.gpu_ids + gpus);
  process_.set_reason(ValidUtf8(abi::GetText(hello_untrusted.passive_reason)));
  process_.set_agent_version(ValidUtf8(abi::GetText(hello_untrusted.agent_version)));
  process_.set_runtime_library(ValidUtf8(abi::GetText(hello_untrusted.runtime_library)));
  if (hello_untrusted.rank_plus_one != 0) process_.set_rank(hello_untrusted.rank_plus_one - 1);
}

Producer::~Producer() {
  DrainAll();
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

void Producer::Attach(RecordSink& sink) {
  DrainAll();  // What came earlier, drops too, is not this sink's.
  sinks_.push_back(&sink);
  catalog_.ForEach([&](const rocprofd_record_t& record) { sink.OnCatalog(record); });
}

void Producer::Detach(RecordSink& sink) { std::erase(sinks_, &sink); }

uint64_t Producer::RequestSync() { return requested_ = sent_ + 1; }

uint64_t Producer::Poll() {
  if (!rings_in_use_) return 0;
  Drain();
  return (kinds_sent_ & kCalls) || !ripe_completions_.empty() ? kCallPollNs : kWorkPollNs;
}

void Producer::DrainAll() {
  Drain();
  Drain();
}

void Producer::OnMessage(std::span<const char> packet_untrusted) {
  if (abi::SamplingState state; abi::ParseMessage(packet_untrusted, state)) sampling_ = state;
  if (abi::BlockedQueues blocked; abi::ParseMessage(packet_untrusted, blocked)) OnBlockedQueues(blocked);
  abi::ThreadTracesEnded notice;
  earlier_traces_ended_ |= abi::ParseMessage(packet_untrusted, notice);
  abi::Configured answer;
  if (!abi::ParseMessage(packet_untrusted, answer) || answer.sequence != sent_ || synced_ == sent_)
    return;
  if (rings_in_use_) DrainAll();
  synced_ = sent_;
  if (answer.from_the_start != 0 && synced_ == 1) started_with_ = synced_;
  if (rings_in_use_ && kinds_sent_ == 0) {
    // An idle process costs neither side any memory. The agent will send its catalog again.
    rings_in_use_ = false;
    rings_->DiscardPages();
    catalog_.Clear();
    completions_ = ripe_completions_ = std::vector<abi::Completion>();
  }
}

bool Producer::SendRequest() {
  if (requested_ == sent_ || synced_ != sent_) return false;
  abi::Configure configure{.sequence = requested_};
  for (const RecordSink* sink : sinks_) sink->AddProbesTo(configure.probes);
  if (!rings_in_use_) {
    // A call that was under way when recording ended may have left half of a record.
    rings_->Drain([](auto) {}, [](auto) {});
  }
  // It fails only if the agent has gone, which the socket will tell.
  send(socket_.get(), &configure, sizeof configure, MSG_NOSIGNAL);
  sent_ = requested_;
  kinds_sent_ = configure.probes.kinds;
  rings_in_use_ |= kinds_sent_ != 0;
  return true;
}

void Producer::Drain() {
  if (rings_in_use_ && !rings_->Drain([&](std::span<char> bytes) { OnCatalogRecords(bytes); },
                                      [&](std::span<char> bytes) { OnEventRecords(bytes); })) {
    ReportCorruptData();
  }
  PassOnDrops();
  for (RecordSink* sink : sinks_) sink->OnCompletions(ripe_completions_);
  ripe_completions_.clear();
  ripe_completions_.swap(completions_);
}

void Producer::OnCatalogRecords(std::span<char> bytes) {
  capture::RecordList resized;
  for (const rocprofd_record_t& raw : RangeOf(bytes)) {
    if (raw.kind == abi::kKindCatalogReset) catalog_.Clear();
    const capture::Schema* schema = capture::FindSchema(raw.kind);
    if (schema == nullptr || abi::IsEventKind(raw.kind)) continue;
    resized.Clear();
    const rocprofd_record_t& record = resized.Append(raw, schema->size, raw.data_size);
    if (!catalog_.Apply(record)) return ReportCorruptData();
    for (RecordSink* sink : sinks_) sink->OnCatalog(record);
  }
}

void Producer::OnEventRecords(std::span<char> bytes) {
  const AgentClock& clock = clock_;
  for (size_t at = 0; at < bytes.size();) {
    auto& record = *reinterpret_cast<rocprofd_record_t*>(&bytes[at]);
    if (record.size == sizeof record && record.data_size == 0) [[likely]] {
      at += sizeof record;  // Without waiting for the sizes to be loaded.
    } else {
      at += abi::TotalSize(record);
    }
    if (record.kind == ROCPROFD_KIND_PC_SAMPLE) continue;  // Timed by the device, in nanoseconds.
    const bool is_completion = record.kind == abi::kKindCompletion;
    if (!is_completion || record.operation == ROCPROFD_KIND_MARKER) {
      record.start_ns = clock.ToNs(record.start_ns);
      // A thread that moves between cores may see the clock step back by a hair.
      record.end_ns = std::max(record.start_ns, clock.ToNs(record.end_ns));
    }
    if (is_completion) completions_.push_back(record);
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

void Producer::PassOnDrops() {
  for (unsigned kind = 0; kind < abi::kMaxEventKinds; ++kind) {
    const uint64_t count = rings_->header_untrusted().dropped[kind].load(std::memory_order_relaxed);
    if (count <= drops_seen_[kind]) continue;
    for (RecordSink* sink : sinks_) sink->OnDrops(kind, count - drops_seen_[kind]);
    drops_seen_[kind] = count;
  }
}

void Producer::ReportCorruptData() {
  for (RecordSink* sink : sinks_) sink->OnCorruptData();
}

}  // namespace rocprofd::daemon

#include "daemon/sessions/live_session.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "capture/block_decoder.h"
#include "daemon/node/topology.h"
#include "daemon/sessions/completeness.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kLookPeriodNs = 250 * kMillisecond;
// No event tells of a process without an agent, so one whose queues last less long is overlooked.
constexpr uint64_t kNewProcessPeriodNs = 20 * kMillisecond;
// So much is lost, at most, if the daemon dies.
constexpr uint64_t kSavePeriodNs = kSecond;
constexpr uint64_t kSamplingPeriodNs = 20 * kMillisecond;
constexpr uint64_t kFreeCatalogBytes = 64 * kMB;
// It counts against the memory quota, where it would crowd out the history that is being saved.
constexpr uint64_t kMaxSnapshotBacklogBytes = kMB;
constexpr char kDurationMessage[] = "its duration has passed";

uint64_t BeginTime(const v1::Session& session) {
  const v1::ClockPair& now = session.created();
  const uint64_t at = std::max(session.config().start_unix_ns(), now.unix_ns());
  return now.boottime_ns() + session.config().delay_ns() + (at - now.unix_ns());
}

// Sampling by registers gives raw addresses without one.
bool NeedsAgents(const v1::Trace& trace, const SessionSampling* sampling) {
  return sampling == nullptr || !sampling->reads_registers() || !AsksOnlyForSamples(trace);
}

}  // namespace

LiveSession::LiveSession(v1::StoredSession state, const v1::Node& node, Selector selector,
                         BlockLog& log, Producers& producers,
                         std::unique_ptr<SessionSampling> sampling,
                         std::unique_ptr<ThreadTrace> thread_trace,
                         std::unique_ptr<Snapshot> snapshot)
    : state_(std::move(state)),
      no_gpu_reason_(node.no_gpu_reason()),
      producers_(producers),
      context_{log, std::move(selector), KernelFilter(state_.session().config().trace()),
               ProbesOf(state_.session().config().trace())},
      roster_(context_, NeedsAgents(state_.session().config().trace(), sampling.get()),
              [this] {
                Stop(v1::STOP_REASON_QUOTA,
                     fmt::format("a session may have at most {} processes", Roster::kMaxProcesses));
              }),
      sampling_(std::move(sampling)),
      thread_trace_(std::move(thread_trace)),
      snapshot_(std::move(snapshot)),
      begin_at_ns_(BeginTime(state_.session())) {
  v1::Session& session = *state_.mutable_session();
  session.set_state(v1::SESSION_STATE_WAITING);
  if (sampling_) *session.mutable_pc_sampling() = sampling_->account();
  needed_gpus_.Add(node, context_.selector.gpu_ids());
  if (sampling_) needed_gpus_.Add(node, sampling_->gpu_ids());
  if (thread_trace_) needed_gpus_.Add(node, thread_trace_->gpu_ids());
  for (const v1::BufferConfig& config : session.config().buffers()) {
    Buffer& buffer =
        context_.buffers.emplace_back(config, log, BlockLog::LaneOf(context_.buffers.size()));
    for (const int kind : config.kinds()) context_.buffer_of_kind[kind] = &buffer;
  }
  v1::CaptureStart start;
  *start.mutable_node() = node;
  *start.mutable_session() = session;
  log.Append(BlockLog::kCatalogLane, capture::MakeMessageBlock(capture::kStartBlock, 0, start));
  Flush(std::nullopt);
  if (begin_at_ns_ == session.created().boottime_ns() && !WaitsForLease()) Begin();
  log.Save(Describe());
}

void LiveSession::Offer(Producer& producer) {
  if (state_.session().state() == v1::SESSION_STATE_RUNNING && !context_.stopping() && !snapshot_) {
    Join(producer, /*is_new=*/true);
  }
}

void LiveSession::OnMissed(pid_t pid, const Tenant& owner) {
  if (state_.session().has_started() && !context_.stopping() && !snapshot_) {
    roster_.AddMissed(pid, owner);
  }
}

uint64_t LiveSession::Tick(uint64_t now_ns) {
  const v1::Session& session = state_.session();
  if (session.state() == v1::SESSION_STATE_WAITING && !context_.stopping()) {
    if (now_ns < begin_at_ns_ || WaitsForLease()) {
      FinishSyncs(now_ns);
      return WaitsForLease() ? now_ns + kSamplingPeriodNs : begin_at_ns_;
    }
    Begin();
  }
  if (now_ns >= context_.stop_ns) Stop(v1::STOP_REASON_DURATION, kDurationMessage);
  for (Recording& recording : roster_.recordings()) {
    recording.CheckStart(/*overdue=*/now_ns >= context_.start_ns + kAgentPatienceNs);
  }
  if (sampling_ && !context_.stopping() && sampling_->RenewOrders(now_ns, context_.probes)) {
    for (Recording& recording : roster_.recordings()) recording.RequestSync();
  }
  CollectSamples();
  const uint64_t trace_due = thread_trace_ ? TickThreadTrace(now_ns)
                             : snapshot_   ? TickSnapshot(now_ns)
                                           : kNever;
  if (now_ns >= next_look_ns_ && !context_.stopping()) {
    next_look_ns_ = now_ns + kLookPeriodNs;
    LookAround();
  }
  if (now_ns >= next_new_process_ns_ && !context_.stopping()) {
    next_new_process_ns_ = now_ns + kNewProcessPeriodNs;
    roster_.LookForNewMissing(producers_);
  }
  for (size_t i = 0; i < context_.buffers.size(); ++i) {
    // Without a subscriber, small batches would only compress badly.
    if (context_.log.subscribers > 0 && context_.buffers[i].IsAtWatermark()) Flush(i);
  }
  // A session that is recovered must know all its processes.
  if (now_ns >= next_save_ns_ || roster_.size() != saved_processes_) {
    next_save_ns_ = now_ns + kSavePeriodNs;
    Save();
  }
  CheckStorage();
  FinishSyncs(now_ns);

  const uint64_t due =
      std::min(trace_due, context_.stopping()
                              ? next_save_ns_
                              : std::min({next_save_ns_, next_new_process_ns_, context_.stop_ns}));
  return syncs_.empty() ? due : std::min(due, syncs_.front().deadline_ns);
}

void LiveSession::Sync(std::function<void()> done) {
  for (Recording& recording : roster_.recordings()) recording.RequestSync();
  syncs_.push_back({abi::BoottimeNs() + kAgentPatienceNs, std::move(done)});
}

std::vector<uint64_t> LiveSession::Flush(std::optional<size_t> only) {
  std::vector<uint64_t> offsets(context_.buffers.size());
  auto is_chosen = [&](size_t i) { return only.value_or(i) == i; };
  abi::KindSet kinds = ~capture::EventKinds();
  for (size_t i = 0; i < offsets.size(); ++i)
    kinds |= is_chosen(i) ? context_.buffers[i].kinds() : 0;
  for (Recording& recording : roster_.recordings()) recording.Seal(kinds);
  for (size_t i = 0; i < offsets.size(); ++i)
    offsets[i] = is_chosen(i) ? context_.buffers[i].Publish() : 0;
  return offsets;
}

void LiveSession::DestroyBuffer(size_t index) {
  Buffer& buffer = context_.buffers[index];
  const abi::KindSet kinds = buffer.kinds();
  for (const BlockLog::Entry& entry : buffer.Destroy()) {
    roster_.at(entry.process_key).Disown(entry.type, entry.records);
  }
  context_.probes.kinds &= ~kinds;
  const abi::FunctionSet before = std::exchange(context_.probes.functions, {});
  for (const abi::Function& function : abi::kFunctions) {
    if (before.Has(function.id) && !(kinds & abi::KindBit(function.kind()))) {
      context_.probes.functions.Add(function.id);
    }
  }
  for (Recording& recording : roster_.recordings()) {
    recording.Seal(kinds);
    recording.RequestSync();
  }
  buffer.Publish();
}

void LiveSession::Stop(v1::StopReason reason, std::string_view message) {
  if (context_.stopping()) return;
  v1::Session& session = *state_.mutable_session();
  *session.mutable_stopped() = ReadClocks();
  // Whatever happens after the last moment that was asked for does not cut the session short.
  const bool has_run_out = session.stopped().boottime_ns() >= context_.stop_ns;
  const bool is_moot = has_run_out && (reason == v1::STOP_REASON_CLIENT_GONE ||
                                       reason == v1::STOP_REASON_DAEMON_STOPPED);
  session.set_stop_reason(is_moot ? v1::STOP_REASON_DURATION : reason);
  session.set_stop_message(is_moot ? kDurationMessage : ValidUtf8(message));
  context_.stop_ns = std::min(context_.stop_ns, session.stopped().boottime_ns());
  context_.stop_requested = true;
  if (session.has_started()) roster_.LookForMissing(producers_);
  awaits_thread_trace_ = thread_trace_ != nullptr;
  if (awaits_thread_trace_) return thread_trace_->RequestEnd(context_.stop_ns);
  Sync([this] { Finish(); });
}

uint64_t LiveSession::ChargedBytes() const {
  uint64_t bytes = CostOf(context_.log.UsageOf(BlockLog::kCatalogLane));
  for (const Buffer& buffer : context_.buffers) bytes += buffer.ChargedBytes();
  if (thread_trace_) bytes += thread_trace_->ChargedBytes();
  return bytes;
}

uint64_t LiveSession::MemoryBytes() const {
  uint64_t bytes = thread_trace_ ? thread_trace_->MemoryBytes() : 0;
  for (Recording& recording : roster_.recordings()) bytes += recording.MemoryBytes();
  return bytes;
}

bool LiveSession::Spills() const {
  return std::ranges::any_of(context_.buffers, &Buffer::spills) ||
         context_.log.UsageOf(BlockLog::kCatalogLane).bytes > kFreeCatalogBytes;
}

v1::StoredSession LiveSession::Describe() const {
  v1::StoredSession state = state_;
  v1::Session& session = *state.mutable_session();
  if (sampling_) *session.mutable_pc_sampling() = sampling_->account();
  for (const Buffer& buffer : context_.buffers) *session.add_buffers() = buffer.Describe();
  v1::Completeness& completeness = *session.mutable_completeness();
  roster_.Describe(completeness);
  if (thread_trace_) {
    for (v1::ProcessAccount& account : *completeness.mutable_processes())
      thread_trace_->Describe(account);
  }
  SumUp(session);
  if (snapshot_) snapshot_->Describe(session);
  if (completeness.delivered() == 0) {
    uint64_t filtered_out = 0;
    for (const Recording& recording : roster_.recordings())
      filtered_out += recording.filtered_out();
    completeness.set_empty_reason(WhyEmpty(session, no_gpu_reason_, filtered_out));
  }
  return state;
}

void LiveSession::Begin() {
  v1::Session& session = *state_.mutable_session();
  session.set_state(v1::SESSION_STATE_RUNNING);
  *session.mutable_started() = ReadClocks();
  context_.start_ns = session.started().boottime_ns();
  if (sampling_) sampling_->Begin(context_.start_ns, context_.probes);
  if (thread_trace_) context_.probes.code_request = context_.start_ns;
  if (const uint64_t duration_ns = session.config().duration_ns()) {
    context_.stop_ns = context_.start_ns + duration_ns;
  }
  if (snapshot_) {
    for (const ProgramId& program : snapshot_->Begin(context_.selector, context_.start_ns))
      roster_.MarkSeen(program);
    return;
  }
  for (Producer& producer : producers_.all()) Join(producer, /*is_new=*/false);
}

void LiveSession::Join(Producer& producer, bool is_new) {
  Recording* recording = roster_.AddWithAgent(producer);
  if (recording == nullptr) return;
  if (sampling_) sampling_->CheckAgent(producer);
  if (producer.passive()) return recording->AddGap(v1::GAP_PASSIVE_AGENT);
  recording->Attach(producer, is_new);
  if (thread_trace_) thread_trace_->Attach(producer, *recording);
}

// For what no event tells of.
void LiveSession::LookAround() {
  roster_.LookForMissing(producers_);
  roster_.LookForDeaths();
  if (const auto lost = needed_gpus_.FindLost()) Stop(v1::STOP_REASON_GPU_GONE, *lost);
  if (!snapshot_ && context_.selector.NamedProcessesHaveEnded()) {
    Stop(v1::STOP_REASON_PROCESSES_ENDED, "its processes have ended");
  }
}

void LiveSession::Save() {
  for (Recording& recording : roster_.recordings()) recording.Seal(capture::kAllKinds);
  context_.log.Save(Describe());
  saved_processes_ = roster_.size();
}

void LiveSession::CollectSamples() {
  if (!sampling_) return;
  sampling_->Drain([&](const ProcessIdentity& owner, const rocprofd_pc_sample_t& sample) {
    const uint64_t time_ns = sample.record.start_ns;
    if (time_ns < context_.start_ns || time_ns >= context_.stop_ns) return;
    if (Recording* recording = roster_.FindOrAddSampled(owner)) recording->Add(sample.record);
  });
  for (Recording& recording : roster_.recordings()) {
    if (recording.producer() != nullptr) sampling_->CheckAgent(*recording.producer());
  }
}

uint64_t LiveSession::TickThreadTrace(uint64_t now_ns) {
  // The data can wait in VRAM for the disk.
  const bool has_room = !context_.buffer_of_kind[ROCPROFD_KIND_SHADER_DATA]->IsAheadOfDisk();
  const uint64_t due = thread_trace_->Tick(now_ns, has_room);
  if (!context_.stopping()) {
    if (const auto ending = thread_trace_->Verdict(now_ns)) Stop(ending->reason, ending->message);
  }
  if (awaits_thread_trace_ && thread_trace_->HasEnded()) {
    awaits_thread_trace_ = false;
    Sync([this] { Finish(); });
  }
  return due;
}

uint64_t LiveSession::TickSnapshot(uint64_t now_ns) {
  if (context_.stopping()) return kNever;
  uint64_t unwritten_bytes = 0;
  for (size_t i = 0; i < context_.buffers.size(); ++i)
    unwritten_bytes += context_.log.UsageOf(BlockLog::LaneOf(i)).unwritten_bytes;
  const uint64_t due =
      snapshot_->Tick(now_ns, /*has_room=*/unwritten_bytes < kMaxSnapshotBacklogBytes,
                      [this](const v1::Process& process) { return roster_.Add(process); });
  if (snapshot_->done()) Stop(v1::STOP_REASON_SNAPSHOT_TAKEN, snapshot_->stop_message());
  return due;
}

void LiveSession::CheckStorage() {
  if (const absl::Status error = context_.log.write_error(); !error.ok()) {
    Stop(v1::STOP_REASON_STORAGE_ERROR,
         MessageOf(error) + "; its end is kept in memory until the disk takes it");
  } else if (std::ranges::any_of(context_.buffers, &Buffer::OutrunsDisk)) {
    Stop(v1::STOP_REASON_STORAGE_ERROR, "the state directory's disk is too slow; record less");
  }
}

void LiveSession::FinishSyncs(uint64_t now_ns) {
  if (syncs_.empty()) return;
  const bool answered = std::ranges::all_of(roster_.recordings(), &Recording::HasSynced);
  while (!syncs_.empty() && (answered || finished() || now_ns >= syncs_.front().deadline_ns)) {
    const std::function<void()> done = std::move(syncs_.front().done);
    syncs_.erase(syncs_.begin());
    done();
  }
}

void LiveSession::Finish() {
  CollectSamples();
  if (sampling_) sampling_->End();
  const v1::Session& session = state_.session();
  const bool command_has_ended = !session.config().selector().tag().empty() &&
                                 session.stop_reason() == v1::STOP_REASON_REQUESTED;
  for (Recording& recording : roster_.recordings()) {
    if (command_has_ended && recording.producer() != nullptr) {
      recording.AddGap(v1::GAP_OUTLIVED_SESSION);
    }
    recording.Finish();
  }
  roster_.LookForDeaths();
  Flush(std::nullopt);
  state_.mutable_session()->set_state(v1::SESSION_STATE_FINISHED);
  context_.log.Finish(Describe());
}

}  // namespace rocprofd::daemon

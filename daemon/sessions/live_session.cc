#include "daemon/sessions/live_session.h"

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "capture/block_decoder.h"
#include "daemon/node/topology.h"
#include "daemon/sessions/completeness.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kAgentPatienceNs = 2 * kSecond;
constexpr uint64_t kLookPeriodNs = 250 * kMillisecond;
// So much is lost, at most, if the daemon dies.
constexpr uint64_t kSavePeriodNs = kSecond;
constexpr uint64_t kSamplingPeriodNs = 20 * kMillisecond;
constexpr size_t kMaxProcesses = 10'000;
// A few make the point, and any tenant can cause them.
constexpr size_t kMaxMissedProcesses = 100;
constexpr uint64_t kFreeCatalogBytes = 64 * kMB;
// It counts against the memory quota, where it would crowd out the history that is being saved.
constexpr uint64_t kMaxSnapshotBacklogBytes = kMB;

uint64_t BeginTime(const v1::Session& session) {
  const v1::ClockPair& now = session.created();
  const uint64_t at = std::max(session.config().start_unix_ns(), now.unix_ns());
  return now.boottime_ns() + session.config().delay_ns() + (at - now.unix_ns());
}

// Sampling by registers gives raw addresses without one.
bool NeedsAgents(const v1::Session& session) {
  return !session.has_pc_sampling() || IsKfdMethod(session.pc_sampling().setting().method()) ||
         !AsksOnlyForSamples(session.config().trace());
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

void LiveSession::OnMissed(pid_t pid, uid_t uid) {
  if (!state_.session().has_started() || context_.stopping() || snapshot_ ||
      !context_.selector.MightMatch(uid)) {
    return;
  }
  if (++missed_ > kMaxMissedProcesses) return;
  v1::Process process = daemon::Describe({.id = {pid}, .tenant = {uid}, .name = "unknown"}, 0);
  process.set_reason("it had ended when the daemon came to it");
  if (Recording* recording = AddRecording(process)) recording->AddGap(v1::GAP_GONE_UNSEEN);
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
  if (now_ns >= context_.stop_ns) Stop(v1::STOP_REASON_DURATION, "its duration has passed");
  for (const auto& [key, recording] : recordings_) {
    recording->CheckStart(/*overdue=*/now_ns >= context_.start_ns + kAgentPatienceNs);
  }
  if (sampling_ && !context_.stopping() && sampling_->RenewOrders(now_ns, context_.probes)) {
    for (const auto& [key, recording] : recordings_) recording->RequestSync();
  }
  CollectSamples();
  const uint64_t trace_due = thread_trace_ ? TickThreadTrace(now_ns)
                             : snapshot_   ? TickSnapshot(now_ns)
                                           : ~uint64_t{0};
  if (now_ns >= next_look_ns_ && !context_.stopping()) {
    next_look_ns_ = now_ns + kLookPeriodNs;
    LookForMissingProcesses();
    if (const auto lost = needed_gpus_.FindLost()) Stop(v1::STOP_REASON_GPU_GONE, *lost);
    if (!snapshot_ && context_.selector.NamedProcessesHaveEnded()) {
      Stop(v1::STOP_REASON_PROCESSES_ENDED, "its processes have ended");
    }
  }
  for (size_t i = 0; i < context_.buffers.size(); ++i) {
    // Without a subscriber, small batches would only compress badly.
    if (context_.log.subscribers > 0 && context_.buffers[i].IsAtWatermark()) Flush(i);
  }
  if (now_ns >= next_save_ns_) {
    next_save_ns_ = now_ns + kSavePeriodNs;
    for (const auto& [key, recording] : recordings_) recording->Seal(capture::kAllKinds);
    context_.log.Save(Describe());
  }
  CheckStorage();
  FinishSyncs(now_ns);

  const uint64_t due = std::min(
      trace_due, context_.stopping() ? next_save_ns_
                                     : std::min({next_save_ns_, next_look_ns_, context_.stop_ns}));
  return syncs_.empty() ? due : std::min(due, syncs_.front().deadline_ns);
}

void LiveSession::Sync(std::function<void()> done) {
  for (const auto& [key, recording] : recordings_) recording->RequestSync();
  syncs_.push_back({abi::BoottimeNs() + kAgentPatienceNs, std::move(done)});
}

std::vector<uint64_t> LiveSession::Flush(std::optional<size_t> only) {
  std::vector<uint64_t> offsets(context_.buffers.size());
  auto is_chosen = [&](size_t i) { return only.value_or(i) == i; };
  abi::KindSet kinds = ~capture::EventKinds();
  for (size_t i = 0; i < offsets.size(); ++i)
    kinds |= is_chosen(i) ? context_.buffers[i].kinds() : 0;
  for (const auto& [key, recording] : recordings_) recording->Seal(kinds);
  for (size_t i = 0; i < offsets.size(); ++i)
    offsets[i] = is_chosen(i) ? context_.buffers[i].Publish() : 0;
  return offsets;
}

void LiveSession::DestroyBuffer(size_t index) {
  Buffer& buffer = context_.buffers[index];
  const abi::KindSet kinds = buffer.kinds();
  for (const BlockLog::Entry& entry : buffer.Destroy()) {
    recordings_.at(entry.process_key)->Disown(entry.type, entry.records);
  }
  context_.probes.kinds &= ~kinds;
  const abi::FunctionSet before = std::exchange(context_.probes.functions, {});
  for (const abi::Function& function : abi::kFunctions) {
    if (before.Has(function.id) && !(kinds & abi::KindBit(function.kind()))) {
      context_.probes.functions.Add(function.id);
    }
  }
  for (const auto& [key, recording] : recordings_) {
    recording->Seal(kinds);
    recording->RequestSync();
  }
  buffer.Publish();
}

void LiveSession::Stop(v1::StopReason reason, std::string_view message) {
  if (context_.stopping()) return;
  v1::Session& session = *state_.mutable_session();
  *session.mutable_stopped() = ReadClocks();
  session.set_stop_reason(reason);
  session.set_stop_message(ValidUtf8(message));
  context_.stop_ns = std::min(context_.stop_ns, session.stopped().boottime_ns());
  context_.stop_requested = true;
  if (session.has_started()) LookForMissingProcesses();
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
  uint64_t bytes = thread_trace_ ? thread_trace_->ChargedBytes() : 0;
  for (const auto& [key, recording] : recordings_) bytes += recording->MemoryBytes();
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
  uint64_t filtered_out = 0;
  for (const auto& [key, recording] : recordings_) {
    v1::ProcessAccount& account = *completeness.add_processes() = recording->Describe();
    if (thread_trace_) thread_trace_->Describe(account);
    filtered_out += recording->filtered_out();
  }
  for (const auto& [id, process] : missing_) {
    v1::ProcessAccount& account = *completeness.add_processes();
    *account.mutable_process() = process;
    if (NeedsAgents(session)) account.add_gaps(v1::GAP_NO_AGENT);
  }
  auto& accounts = *completeness.mutable_processes();
  std::stable_sort(
      accounts.pointer_begin(), accounts.pointer_end(),
      [](const auto* a, const auto* b) { return a->process().pid() < b->process().pid(); });
  SumUp(session);
  if (snapshot_) snapshot_->Describe(session);
  if (completeness.delivered() == 0) {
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
    for (const ProcessId& id : snapshot_->Begin(context_.selector, context_.start_ns))
      seen_.insert(id);
    return;
  }
  for (Producer& producer : producers_.all()) Join(producer, /*is_new=*/false);
}

void LiveSession::Join(Producer& producer, bool is_new) {
  v1::Process process = producer.Describe();
  if (!context_.selector.Matches(producer.identity(), process, producer.tag())) return;
  seen_.insert(producer.identity().id);
  missing_.erase(producer.identity().id);
  if (!producer.passive()) process.set_agent_state(v1::AGENT_STATE_RECORDING);
  Recording* recording = AddRecording(process);
  if (recording == nullptr) return;
  sampled_[producer.identity().id] = recording;
  if (sampling_) sampling_->CheckAgent(producer);
  if (producer.passive()) return recording->AddGap(v1::GAP_PASSIVE_AGENT);
  recording->Attach(producer, is_new);
  if (thread_trace_) thread_trace_->Attach(producer, *recording);
}

// Null if the session has too many.
Recording* LiveSession::AddRecording(const v1::Process& process) {
  if (const auto found = recordings_.find(process.key()); found != recordings_.end()) {
    return found->second.get();
  }
  if (recordings_.size() == kMaxProcesses) {
    Stop(v1::STOP_REASON_QUOTA,
         fmt::format("a session may have at most {} processes", kMaxProcesses));
    return nullptr;
  }
  next_save_ns_ = 0;  // A session that is recovered must know all its processes.
  return (recordings_[process.key()] = std::make_unique<Recording>(context_, process)).get();
}

void LiveSession::LookForMissingProcesses() {
  for (const ProcessIdentity& identity : producers_.WithoutAgent()) {
    if (seen_.contains(identity.id) || missing_.size() == kMaxProcesses) continue;
    v1::Process process = DescribeWithoutAgent(identity);
    // Until it has a queue, it has done nothing that we could miss.
    if (process.gpu_ids().empty() || !context_.selector.Matches(identity, process, "")) continue;
    process.clear_command();
    seen_.insert(identity.id);
    missing_.emplace(identity.id, std::move(process));
  }
}

void LiveSession::CollectSamples() {
  if (!sampling_) return;
  sampling_->Drain([&](const ProcessIdentity& owner, const rocprofd_pc_sample_t& sample) {
    const uint64_t time_ns = sample.record.start_ns;
    if (time_ns < context_.start_ns || time_ns >= context_.stop_ns) return;
    if (Recording* recording = RecordingOfSampled(owner)) recording->Add(sample.record);
  });
  for (const auto& [key, recording] : recordings_) {
    if (recording->producer() != nullptr) sampling_->CheckAgent(*recording->producer());
  }
}

// Join() has entered the processes whose agents take part.
Recording* LiveSession::RecordingOfSampled(const ProcessIdentity& identity) {
  if (sampled_.size() > 2 * kMaxProcesses) {
    std::erase_if(sampled_, [](const auto& entry) { return entry.second == nullptr; });
  }
  const auto [entry, is_new] = sampled_.try_emplace(identity.id);
  if (!is_new) return entry->second;
  const v1::Process process = DescribeWithoutAgent(identity);
  if (!context_.selector.Matches(identity, process, "")) return nullptr;
  seen_.insert(identity.id);
  missing_.erase(identity.id);
  Recording* recording = entry->second = AddRecording(process);
  if (recording != nullptr && NeedsAgents(state_.session())) recording->AddGap(v1::GAP_NO_AGENT);
  return recording;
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
  if (context_.stopping()) return ~uint64_t{0};
  uint64_t unwritten_bytes = 0;
  for (size_t i = 0; i < context_.buffers.size(); ++i)
    unwritten_bytes += context_.log.UsageOf(BlockLog::LaneOf(i)).unwritten_bytes;
  const uint64_t due =
      snapshot_->Tick(now_ns, /*has_room=*/unwritten_bytes < kMaxSnapshotBacklogBytes,
                      [this](const v1::Process& process) { return AddRecording(process); });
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
  const bool answered =
      std::ranges::all_of(recordings_, [](auto& entry) { return entry.second->HasSynced(); });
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
  for (const auto& [key, recording] : recordings_) {
    if (command_has_ended && recording->producer() != nullptr) {
      recording->AddGap(v1::GAP_OUTLIVED_SESSION);
    }
    recording->Finish();
  }
  Flush(std::nullopt);
  state_.mutable_session()->set_state(v1::SESSION_STATE_FINISHED);
  context_.log.Finish(Describe());
}

}  // namespace rocprofd::daemon

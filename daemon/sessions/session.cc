#include "daemon/sessions/session.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "capture/block.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/host/topology.h"
#include "daemon/sessions/completeness.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kTurnPeriodNs = 20 * kMillisecond;
constexpr uint64_t kCheckPeriodNs = 200 * kMillisecond;
// This much is lost, at most, if the daemon dies.
constexpr uint64_t kSavePeriodNs = kSecond;
constexpr uint64_t kFilterTimeoutNs = 5 * kSecond;
// A session that uses more memory than this keeps no room for records from one second to the next.
constexpr uint64_t kMaxIdleMemoryBytes = 64 * kMB;
constexpr char kDurationMessage[] = "its duration has passed";

}  // namespace

Session::Session(Services& services, Processes& processes, SessionPlan plan,
                 SessionResources& resources)
    : services_(services),
      processes_(processes),
      resources_(resources),
      stored_(std::move(plan.state)),
      node_(std::move(plan.node)),
      needs_(plan.needs),
      store_(stored_.session().config(), *resources.log, resources.disk),
      context_{
          services.loop,      plan.owner, std::move(plan.selector), std::move(plan.kernels), store_,
          [this] { Wake(); }, plan.probes},
      roster_(context_, processes, needs_.agents,
              {[this](Recording& recording) {
                 for (const auto& source : sources_) source->OnAttached(recording);
               },
               [this] {
                 Stop(v1::STOP_REASON_QUOTA, fmt::format("a session may have at most {} processes",
                                                         Roster::kMaxProcesses));
               }}),
      source_context_{context_, roster_, std::bind_front(&Session::Stop, this)},
      sources_(std::move(plan.sources)),
      begin_at_ns_(stored_.session().created().boottime_ns() +
                   LeadNs(stored_.session().config(), stored_.session().created())),
      task_(services.scheduler, plan.owner, std::bind_front(&Session::Run, this)) {
  stored_.mutable_session()->set_state(v1::SESSION_STATE_WAITING);
  context_.optional_kinds = OptionalKindsOf(stored_.session().config().trace());
  v1::CaptureStart start;
  *start.mutable_node() = node_;
  *start.mutable_session() = stored_.session();
  for (std::vector<std::string> none_yet; const auto& source : sources_)
    source->Describe(*start.mutable_session(), none_yet);
  store_.log().Append(BlockLog::kCatalogLane,
                      capture::MakeMessageBlock(capture::kStartBlock, 0, start));
  Flush(std::nullopt);
  Wait(services.loop.NowNs());
  Save();
}

uint64_t Session::Run(const CpuBudget& budget) {
  const uint64_t now_ns = services_.loop.NowNs();
  uint64_t due_ns = NextMultiple(now_ns, kTurnPeriodNs);
  if (state_ == State::kWaiting) Wait(now_ns);
  if (state_ == State::kRunning) Record(now_ns);
  if (stored_.session().has_started() && state_ <= State::kStoppingSources) {
    for (const auto& source : sources_)
      due_ns = std::min(due_ns, source->Poll(source_context_, budget));
  }
  if (state_ == State::kStoppingSources) StopSources(now_ns);
  if (state_ == State::kFlushingAgents) FlushAgents(now_ns);
  if (state_ == State::kFiltering) Filter(now_ns);
  FinishSyncs(now_ns);
  if (state_ == State::kFinished) return kNever;
  if (state_ == State::kWaiting) {
    const bool waits_for_time = now_ns < begin_at_ns_ && syncs_.empty() && !needs_.lease;
    return waits_for_time          ? begin_at_ns_
           : now_ns < begin_at_ns_ ? std::min(due_ns, begin_at_ns_)
                                   : due_ns;
  }

  for (size_t i = 0; i < store_.buffers().size(); ++i) {
    // Without a subscriber, small batches would only compress badly.
    if (store_.log().subscribers > 0 && store_.buffers()[i].IsAtWatermark()) Flush(i);
  }
  if (now_ns >= next_charge_ns_) Charge(now_ns);
  // A session that is recovered must know all its processes.
  if (now_ns >= next_save_ns_ || roster_.size() != saved_processes_) Save();
  return state_ == State::kRunning ? std::min(due_ns, context_.stop_ns) : due_ns;
}

void Session::Wait(uint64_t now_ns) {
  if (now_ns < begin_at_ns_ || !std::ranges::all_of(sources_, &Source::IsReady)) return;
  state_ = State::kRunning;
  v1::Session& session = *stored_.mutable_session();
  session.set_state(v1::SESSION_STATE_RUNNING);
  *session.mutable_started() = ReadClocks(services_.loop.clock());
  context_.start_ns = session.started().boottime_ns();
  if (const uint64_t duration_ns = session.config().duration_ns())
    context_.stop_ns = context_.start_ns + duration_ns;
  for (const auto& source : sources_) source->Begin(source_context_);
  if (!needs_.past) roster_.Follow();
}

void Session::Record(uint64_t now_ns) {
  if (now_ns >= context_.stop_ns) return Stop(v1::STOP_REASON_DURATION, kDurationMessage);
  CheckStorage();
  if (now_ns < next_check_ns_) return;
  next_check_ns_ = NextMultiple(now_ns, kCheckPeriodNs);
  if (now_ns >= context_.start_ns + kAgentTimeoutNs) {
    for (Recording& recording : roster_.recordings()) recording.CheckStartIsOverdue();
  }
  if (!needs_.past) CheckSubjects();
}

// No event tells of the end of a GPU, or of a named process that has stopped using one.
void Session::CheckSubjects() {
  std::vector<uint32_t> gpu_ids = context_.selector.gpu_ids();
  for (const auto& source : sources_)
    std::ranges::copy(source->gpu_ids(), std::back_inserter(gpu_ids));
  for (const v1::Gpu& gpu : node_.gpus()) {
    if (std::ranges::count(gpu_ids, gpu.gpu_id()) == 0 ||
        !processes_.host().HasLostGpu(gpu.gpu_id(), node_.clock().boottime_ns())) {
      continue;
    }
    return Stop(
        v1::STOP_REASON_GPU_GONE,
        fmt::format("the driver no longer lists the GPU at {}; see `dmesg`", gpu.pci_address()));
  }
  const std::vector<ProcessId>& named = context_.selector.processes();
  const bool any_is_attached = std::ranges::any_of(roster_.recordings(), &Recording::is_attached);
  if (named.empty() || any_is_attached || std::exchange(is_looking_at_named_, true)) return;
  services_.loop.Offload(
      ProcQueueOf(context_.owner), lifetime_,
      [named] { return std::ranges::any_of(named, &ProcessId::IsAlive); },
      [this](bool any_is_alive) {
        is_looking_at_named_ = false;
        if (!any_is_alive) Stop(v1::STOP_REASON_PROCESSES_ENDED, "its processes have ended");
      });
}

void Session::Stop(v1::StopReason reason, std::string_view message) {
  if (state_ > State::kRunning) return;
  state_ = State::kStoppingSources;
  v1::Session& session = *stored_.mutable_session();
  *session.mutable_stopped() = ReadClocks(services_.loop.clock());
  // Whatever happens after the last moment that was asked for does not cut the session short.
  const bool has_run_out = session.stopped().boottime_ns() >= context_.stop_ns;
  const bool is_moot = has_run_out && (reason == v1::STOP_REASON_CLIENT_GONE ||
                                       reason == v1::STOP_REASON_DAEMON_STOPPED);
  session.set_stop_reason(is_moot ? v1::STOP_REASON_DURATION : reason);
  session.set_stop_message(is_moot ? kDurationMessage : ValidUtf8(message));
  context_.stop_ns = std::min(context_.stop_ns, session.stopped().boottime_ns());
  context_.is_stopping = true;
  for (const auto& source : sources_) source->RequestStop(source_context_);
  Wake();
}

void Session::StopSources(uint64_t now_ns) {
  if (!std::ranges::all_of(sources_, &Source::HasStopped)) return;
  state_ = State::kFlushingAgents;
  deadline_ns_ = now_ns + kAgentTimeoutNs;
  for (Recording& recording : roster_.recordings()) recording.RequestSync();
  if (!stored_.session().has_started() || needs_.past) return;
  const DoneToken refresh = WhenDone([this, alive = lifetime_.watch()] {
    if (!alive.expired()) Wake();
  });
  refresh_ = refresh;
  processes_.Refresh(context_.owner, refresh);
}

void Session::FlushAgents(uint64_t now_ns) {
  if (now_ns < deadline_ns_ && !(AgentsHaveAnswered() && refresh_.expired())) return;
  state_ = State::kFiltering;
  deadline_ns_ = now_ns + kFilterTimeoutNs;
  for (const auto& source : sources_) source->Finish(source_context_);
  roster_.StopFollowing();
  const v1::Session& session = stored_.session();
  const bool command_has_ended = !session.config().selector().tag().empty() &&
                                 session.stop_reason() == v1::STOP_REASON_REQUESTED;
  for (Recording& recording : roster_.recordings()) {
    if (command_has_ended && recording.is_attached()) recording.AddGap(v1::GAP_OUTLIVED_SESSION);
    recording.Close();
  }
}

void Session::Filter(uint64_t now_ns) {
  if (now_ns < deadline_ns_ && std::ranges::any_of(roster_.recordings(), &Recording::is_filtering))
    return;
  state_ = State::kFinished;
  for (Recording& recording : roster_.recordings()) recording.Finish();
  Flush(std::nullopt);
  Charge(now_ns);
  stored_.mutable_session()->set_state(v1::SESSION_STATE_FINISHED);
  store_.log().Finish(Describe());
}

void Session::Sync(std::function<void()> done) {
  for (Recording& recording : roster_.recordings()) recording.RequestSync();
  syncs_.push_back({services_.loop.NowNs() + kAgentTimeoutNs, std::move(done)});
  Wake();
}

bool Session::AgentsHaveAnswered() const {
  return !roster_.is_matching_names() &&
         std::ranges::all_of(roster_.recordings(), &Recording::HasSynced);
}

void Session::FinishSyncs(uint64_t now_ns) {
  if (syncs_.empty()) return;
  // A session that has joined no lease's queue waits only for its hardware to be made ready, which
  // is bounded. The sync waits too, since whoever started the session expects it to be running.
  if (state_ == State::kWaiting && now_ns >= begin_at_ns_ &&
      !stored_.session().config().wait_for_lease()) {
    for (auto& sync : syncs_) sync.deadline_ns = now_ns + kAgentTimeoutNs;
    return;
  }
  const bool is_done = state_ == State::kFinished ||
                       (AgentsHaveAnswered() &&
                        std::ranges::none_of(roster_.recordings(), &Recording::is_filtering));
  while (!syncs_.empty() && (is_done || now_ns >= syncs_.front().deadline_ns)) {
    const std::function<void()> done = std::move(syncs_.front().done);
    syncs_.pop_front();
    done();
  }
}

std::vector<uint64_t> Session::Flush(std::optional<size_t> only) {
  std::deque<Buffer>& buffers = store_.buffers();
  auto is_chosen = [&](size_t i) { return only.value_or(i) == i; };
  abi::KindSet kinds = ~capture::EventKinds();
  for (size_t i = 0; i < buffers.size(); ++i) kinds |= is_chosen(i) ? buffers[i].kinds() : 0;
  for (Recording& recording : roster_.recordings()) recording.Seal(kinds);
  std::vector<uint64_t> offsets(buffers.size());
  for (size_t i = 0; i < buffers.size(); ++i) offsets[i] = is_chosen(i) ? buffers[i].Publish() : 0;
  return offsets;
}

void Session::DestroyBuffer(size_t index) {
  Buffer& buffer = store_.buffers()[index];
  const abi::KindSet kinds = buffer.kinds();
  for (const BlockLog::Entry& entry : buffer.Destroy()) {
    roster_.at(entry.process_key).CountAsDropped(entry.type, entry.records);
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

void Session::CheckStorage() {
  if (const absl::Status error = store_.log().write_error(); !error.ok()) {
    Stop(v1::STOP_REASON_STORAGE_ERROR,
         MessageOf(error) + "; its end is kept in memory until the disk takes it");
  } else if (std::ranges::any_of(store_.buffers(), &Buffer::OutrunsDisk)) {
    Stop(v1::STOP_REASON_STORAGE_ERROR, "the state directory's disk is too slow; record less");
  }
}

// Which session stops when its owner is over the memory quota is for the registry to say.
void Session::Charge(uint64_t now_ns) {
  next_charge_ns_ = NextMultiple(now_ns, kTurnPeriodNs);
  Source::Usage of_sources;
  for (const auto& source : sources_) {
    const Source::Usage usage = source->usage();
    of_sources = {of_sources.memory_bytes + usage.memory_bytes,
                  of_sources.disk_bytes + usage.disk_bytes,
                  of_sources.holds_lease || usage.holds_lease};
  }
  ChargeMemory(of_sources.memory_bytes);
  store_.UpdateCharge(of_sources.disk_bytes);
  if (const Allowance disk = resources_.disk.allowance(); disk.room() == 0 && store_.CanGrow()) {
    Stop(v1::STOP_REASON_QUOTA,
         fmt::format("its owner's sessions reached the {}; delete some, or use --policy ring",
                     disk.DescribeLimit()));
  }

  Ledger& ledger = services_.ledger;
  const uint64_t since_ns =
      std::exchange(lease_charged_until_ns_, of_sources.holds_lease ? now_ns : 0);
  if (since_ns != 0) ledger.SpendLeaseTime(context_.owner, now_ns - since_ns, now_ns);
  const uint64_t quota_ns = ledger.QuotaOf(context_.owner).lease_ns;
  if (of_sources.holds_lease && ledger.LeaseTimeOf(context_.owner, now_ns) >= quota_ns) {
    Stop(v1::STOP_REASON_QUOTA, fmt::format("its owner reached the lease quota of {} in 24 hours",
                                            FormatDuration(quota_ns)));
  }
}

void Session::ChargeMemory(uint64_t bytes_of_sources) {
  TenantShares& shares = store_.shares();
  auto charge = [&] {
    const KernelChoice& kernels = context_.kernels;
    const int regexes = !!kernels.include + !!kernels.exclude + context_.selector.has_name();
    uint64_t bytes = bytes_of_sources + store_.UnwrittenBytes() + regexes * kMaxRegexBytes;
    shares.ClearMemory();
    for (const Recording& recording : roster_.recordings()) {
      const uint64_t its_bytes = recording.MemoryBytes();
      recording.share().memory_bytes += its_bytes;
      bytes += its_bytes;
    }
    resources_.memory.Set(bytes);
  };
  charge();
  if (!shares.has_several()) return;
  const TenantShares::Supply supply{resources_.memory.bytes(),
                                    resources_.memory.allowance().room()};
  bool has_shed = false;
  for (Recording& recording : roster_.recordings()) {
    if (shares.Has(recording.share(), &TenantShares::Share::memory_bytes, supply)) continue;
    recording.Shed();
    has_shed = true;
  }
  if (has_shed) charge();
}

void Session::Save() {
  const uint64_t now_ns = services_.loop.NowNs();
  if (now_ns >= next_save_ns_) {
    next_save_ns_ = NextMultiple(now_ns, kSavePeriodNs);
    const bool is_large = resources_.memory.bytes() > kMaxIdleMemoryBytes;
    for (Recording& recording : roster_.recordings()) recording.SealAndShrink(is_large);
    store_.shares().Age();
  }
  store_.log().Save(Describe());
  saved_processes_ = roster_.size();
}

uint64_t Session::dropped() const {
  uint64_t dropped = 0;
  for (const Buffer& buffer : store_.buffers()) dropped += buffer.Describe().dropped();
  return dropped;
}

v1::StoredSession Session::Describe() const {
  v1::StoredSession state = stored_;
  v1::Session& session = *state.mutable_session();
  for (const Buffer& buffer : store_.buffers()) *session.add_buffers() = buffer.Describe();
  v1::Completeness& completeness = *session.mutable_completeness();
  roster_.Describe(completeness);

  std::vector<std::string> problems;
  store_.shares().AddProblemsTo(problems);
  if (std::ranges::any_of(roster_.recordings(), &Recording::has_undecided)) {
    problems.emplace_back(
        "Some dispatches were dropped, since the kernel filter could not judge their names in "
        "time; "
        "use a simpler expression, or filter in `report`.");
  }
  for (const auto& source : sources_) source->Describe(session, problems);
  problems.resize(std::min(problems.size(), kMaxProblems + 1));
  state.mutable_other_problems()->Assign(problems.begin(), problems.end());
  SumUp(state);

  if (completeness.delivered() == 0) {
    uint64_t filtered_out = 0;
    for (const Recording& recording : roster_.recordings())
      filtered_out += recording.filtered_out();
    completeness.set_empty_reason(
        WhyEmpty(session, node_.no_gpu_reason(), filtered_out,
                 std::ranges::any_of(roster_.recordings(), &Recording::has_paused)));
  }
  return state;
}

}  // namespace rocprofd::daemon

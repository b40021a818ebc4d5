// A process's records, its subscribers and its syncs. process_life.cc has its connection and its
// end, and process_faults.cc its GPU faults.
#include "daemon/process/process.h"

#include <algorithm>

#include "capture/unseen_work.h"

namespace rocprofd::daemon {
namespace {

// The program waits 2 s for its first sync.
constexpr uint64_t kMaxSyncDelayNs = kSecond;
constexpr uint64_t kSweepPeriodNs = kSecond;
// Names and records travel in different rings, so either may be read this much after the other.
constexpr uint64_t kNameGraceNs = kSecond;
// A tenant whose sessions have spent the quota can still learn where a job hangs.
constexpr uint64_t kGuaranteedBytes = kMB;

}  // namespace

Process::Process(Services& services, ProcessModel model, std::shared_ptr<ProcessWatch> watch,
                 std::function<void(Process&, Change)> on_change)
    : services_(services),
      on_change_(std::move(on_change)),
      model_(std::move(model)),
      memory_(services.ledger, tenant(), Resource::kMemory),
      now_ns_(services.loop.NowNs()),
      watch_(std::move(watch)),
      task_(services.scheduler, tenant(), std::bind_front(&Process::Run, this)) {
  if (!watch_ && !has_ended()) watch_ = std::make_shared<ProcessWatch>(identity().program());
  UpdateCharge();
}

v1::AgentState Process::agent_state() const {
  if (!producer_)
    return has_had_agent() && has_ended() ? model_.description.agent_state()
                                          : v1::AGENT_STATE_ABSENT;
  if (is_passive()) return v1::AGENT_STATE_PASSIVE;
  const bool is_recording = !subscribers_.empty() || followed_kinds() != 0;
  return is_recording ? v1::AGENT_STATE_RECORDING : v1::AGENT_STATE_IDLE;
}

v1::Process Process::Describe() const {
  v1::Process process = model_.description;
  process.mutable_command()->Assign(identity().command.begin(), identity().command.end());
  process.set_agent_state(agent_state());
  if (producer_) {
    process.set_queues(producer_->header_untrusted().queues);
    process.set_untraced_queues(producer_->header_untrusted().untraced_queues);
  } else if (agent_state() == v1::AGENT_STATE_ABSENT) {
    process.set_reason(has_had_agent()
                           ? "its agent has lost its connection, or has yet to find this daemon"
                           : "no agent has connected from it; start it with `rocprofctl exec`");
  }
  return process;
}

ProcessInfo Process::Info() const {
  return {.identity = model_.identity,
          .description = Describe(),
          .tag = model_.tag,
          .is_connected = producer_ != nullptr,
          .is_running = is_running(),
          .has_history = model_.ring && has_used_gpu(),
          .sampling_untrusted = producer_ ? producer_->sampling_state_untrusted() : std::nullopt};
}

void Process::Subscribe(Subscriber& subscriber, bool wants_submissions) {
  now_ns_ = services_.loop.NowNs();
  if (producer_) producer_->PassOnLosses();  // Earlier losses are not this subscriber's.
  subscribers_.push_back(&subscriber);
  if (lacks_names_) subscriber.OnGap(v1::GAP_OVER_QUOTA);
  if (wants_submissions) subscribers_to_submissions_.push_back(&subscriber);
}

void Process::Unsubscribe(Subscriber& subscriber) {
  std::erase(subscribers_, &subscriber);
  std::erase(subscribers_to_submissions_, &subscriber);
  task_.Wake();
}

abi::KindSet Process::followed_kinds() const {
  if (is_passive() || !has_had_agent()) return 0;
  if (model_.ring) return HistoryKinds() | kHistoryEventKinds;
  if (followed_until_ns_ != 0) return HistoryKinds();
  return services_.options.metrics.dispatches ? abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH) : 0;
}

void Process::Follow(uint64_t until_ns) {
  if (!producer_ || is_passive() || (followed_until_ns_ == 0 && followed_kinds() != 0)) return;
  if (followed_until_ns_ == 0) {
    model_.progress = Progress(services_.loop.NowNs());
    RequestSync();
  }
  followed_until_ns_ = std::max(followed_until_ns_, until_ns);
}

uint64_t Process::KeptUntilNs() const {
  const uint64_t until_ns =
      After(model_.ending->time_ns(), services_.options.flight_recorder.keep_ns);
  // Traced or not, `hang` must be able to say what became of a rank, or of a process that died.
  const v1::Ending& ending = *model_.ending;
  const bool ended_well = ending.exec() || (ending.has_exit_status() && ending.exit_status() == 0);
  if (has_had_agent() && !is_passive() && (model_.description.has_rank() || !ended_well))
    return until_ns;
  if (followed_until_ns_ != 0) return std::min(until_ns, followed_until_ns_);
  return (model_.ring && has_used_gpu()) || followed_kinds() != 0 ? until_ns : 0;
}

void Process::StopTracing() {
  has_stopped_tracing_ = true;
  model_.recorded.until_ns = std::min(model_.recorded.until_ns, services_.loop.NowNs());
}

Process::Sync Process::RequestSync() {
  return {connections_, producer_ ? producer_->RequestSync() : 0};
}

Process::Sync Process::RequestActivity(bool is_for_hang) {
  return {connections_, producer_ ? producer_->RequestActivity(is_for_hang) : 0};
}

DoneToken Process::DelaySync() {
  if (DoneToken earlier = sync_delay_.lock()) return earlier;
  const DoneToken token = WhenDone([this, alive = lifetime_.watch()] {
    if (!alive.expired()) task_.Wake();
  });
  sync_delay_ = token;
  sync_deadline_ns_ = services_.loop.NowNs() + kMaxSyncDelayNs;
  return token;
}

void Process::CatchUp() {
  if (producer_) producer_->CatchUp();
}

std::optional<uint64_t> Process::OldestHistoryNs() const {
  if (!model_.ring) return std::nullopt;
  if (!model_.ring->blocks().empty()) return model_.ring->blocks().front()->time.until_ns;
  if (has_ended() && !model_.open_work.empty()) return model_.ending->time_ns();
  return std::nullopt;
}

void Process::EvictForQuota() {
  if (model_.ring->blocks().empty()) {
    model_.open_work = {};
    model_.losses.OpenGap(v1::GAP_OVER_QUOTA, 0);
  } else {
    model_.ring->EvictForQuota();
  }
  ++revision_;
  UpdateCharge();
}

uint64_t Process::Run(const CpuBudget& budget) {
  now_ns_ = services_.loop.NowNs();
  services_.agent_clock.Update(now_ns_);
  if (followed_until_ns_ != 0 && now_ns_ >= followed_until_ns_) {
    followed_until_ns_ = 0;
    RequestSync();
  }
  is_followed_ = followed_kinds() != 0;
  uint64_t due_ns = followed_until_ns_ != 0 ? followed_until_ns_ : kNever;
  if (producer_) {
    due_ns = std::min(due_ns, producer_->Poll(budget));
    if (is_draining_ || producer_->has_hung_up() || status_.has_ended) {
      due_ns = std::min(due_ns, AwaitEndOfConnection());
    } else if (producer_->CanSendSync() &&
               (sync_delay_.expired() || now_ns_ >= sync_deadline_ns_)) {
      SendSync();
    } else if (producer_->CanSendSync()) {
      due_ns = std::min(due_ns, sync_deadline_ns_);
    }
  }
  Sweep();
  UpdateCharge();
  return due_ns;
}

void Process::SendSync() {
  abi::Probes probes{.kinds = has_stopped_tracing_ ? 0 : followed_kinds()};
  for (const Subscriber* subscriber : subscribers_) subscriber->AddProbesTo(probes);
  // While a kind was not traced, any of its open records may have ended unseen.
  resumed_kinds_ = probes.kinds & ~producer_->kinds();
  model_.open_work.Doubt(resumed_kinds_);
  dispatch_before_resuming_ = model_.progress.last_dispatch_id();
  sync_sent_ns_ = now_ns_;
  producer_->SendSync(probes);
}

void Process::OnSynced(const abi::Configured& answer_untrusted) {
  CheckResumedWork(answer_untrusted);
  if (std::exchange(awaits_first_sync_, false) && !is_passive()) {
    if (answer_untrusted.from_the_start != 0 && !is_reconnection_) {
      model_.losses.RemoveGap(v1::GAP_JOINED_LATE);
      model_.progress.set_traced_from_start();
    }
    for (const v1::Gap gap : {v1::GAP_JOINED_LATE, v1::GAP_DISCONNECTED, v1::GAP_LOST_IN_RESTART,
                              v1::GAP_PASSIVE_AGENT}) {
      model_.losses.CloseGap(gap, services_.loop.NowNs());
    }
    ++revision_;
  }
  for (Subscriber* subscriber : subscribers_) subscriber->OnSynced();
}

void Process::CheckResumedWork(const abi::Configured& answer_untrusted) {
  if (resumed_kinds_ == 0) return;
  model_.open_work.CloseDoubtful(resumed_kinds_ & capture::kWorkKinds,
                                 [this](const auto& record) { Finish(record); });
  const abi::KindSet kinds = std::exchange(resumed_kinds_, 0);
  if (!awaits_first_sync_ || !is_reconnection_) return;
  const uint32_t next_dispatch = dispatch_before_resuming_ + 1;
  if (answer_untrusted.resumes_at_dispatch == next_dispatch && next_dispatch != 0) {
    return model_.open_work.Trust(kinds & capture::kRangeKinds);  // Nothing has happened meanwhile.
  }
  bool has_old_work = false;
  model_.open_work.ForEachInFlight(capture::kWorkKinds, [&](const rocprofd_record_t& record) {
    has_old_work |= record.start_ns < sync_sent_ns_;
  });
  model_.progress.OnUnseenTime(sync_sent_ns_, now_ns_, has_old_work);
}

void Process::Sweep() {
  const bool is_traced = producer_ && (producer_->kinds() != 0 || !producer_->is_in_sync());
  if (!is_traced && !is_followed_ && !model_.ring && subscribers_.empty()) {
    // An idle process costs no memory. The agent sends its catalog again when tracing begins.
    model_.names.Clear();
    lacks_names_ = false;
    model_.open_work = {};
    model_.progress = Progress(model_.progress.traced_since_ns());
    return;
  }
  if (now_ns_ < next_sweep_ns_) return;
  next_sweep_ns_ = now_ns_ + kSweepPeriodNs;
  model_.open_work.Shrink();
  if (!model_.names.has_unloaded()) return;
  absl::flat_hash_set<uint32_t> in_use;
  model_.open_work.AddKernelsTo(in_use);
  if (model_.ring) AddKernelsOf(model_.ring->recent(ROCPROFD_KIND_KERNEL_DISPATCH), in_use);
  // A process that has ended sends no more records. One that is only disconnected may.
  const uint64_t before_ns = has_ended() ? kNever : Before(read_until_ns_, kNameGraceNs);
  model_.names.Sweep(before_ns, in_use, model_.ring ? model_.ring->horizon_ns() : kNever);
}

void Process::UpdateCharge() {
  memory_.Set(model_.MemoryBytes());
  model_.open_work.set_is_full(model_.open_work.bytes() > kGuaranteedBytes &&
                               memory_.allowance().is_exceeded());
}

void Process::OnName(const rocprofd_record_t& record) {
  const uint64_t bytes = model_.names.bytes();
  if (record.operation != ROCPROFD_DESTROYED && bytes > kGuaranteedBytes &&
      (bytes >= Catalog::kMaxBytes || memory_.allowance().is_exceeded()) &&
      !model_.names.Find(NameKey(record))) {
    // The agent does not send it again, so it stays unknown.
    model_.losses.OpenGap(v1::GAP_OVER_QUOTA, read_until_ns_);
    lacks_names_ = true;
    return NoteGap(v1::GAP_OVER_QUOTA);
  }
  const NamePtr name = model_.names.Add(record, now_ns_);
  if (!name) return;
  ++revision_;
  memory_.Set(memory_.bytes() + name->bytes());
  for (Subscriber* subscriber : subscribers_) subscriber->OnName(name);
}

void Process::OnBegin(const rocprofd_record_t& record) {
  ++revision_;
  if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
    const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
    model_.progress.OnSubmitted(dispatch);
    for (Subscriber* subscriber : subscribers_to_submissions_) subscriber->OnSubmitted(dispatch);
  }
  model_.open_work.Begin(record, [this](const auto& whole) { Finish(whole); });
}

bool Process::OnCompletion(const abi::Completion& completion) {
  return model_.open_work.Complete(completion, [this](const auto& whole) { Finish(whole); });
}

void Process::Finish(const rocprofd_record_t& record) {
  ++revision_;
  if (is_followed_ && capture::IsWork(record.kind))
    model_.progress.OnFinished(record, model_.names, now_ns_);
  if (model_.ring) model_.ring->Add(record, model_.names, now_ns_);
  for (Subscriber* subscriber : subscribers_) subscriber->OnFinished(record);
}

void Process::OnEvents(RecordRange records) {
  if (model_.ring) {
    for (const rocprofd_record_t& record : records) {
      if (!IsHistoryEvent(record)) continue;
      ++revision_;
      model_.ring->Add(record, model_.names, now_ns_);
    }
  }
  for (Subscriber* subscriber : subscribers_) subscriber->OnEvents(records);
}

void Process::OnPause(const Pause& pause) {
  for (Subscriber* subscriber : subscribers_) subscriber->OnPause(pause);
}

void Process::OnDrops(unsigned kind, uint64_t count) {
  ++revision_;
  dropped_untrusted_ += count;
  const Interval time{read_until_ns_, services_.loop.NowNs()};
  if (kind == abi::kDroppedWorkEnds) {
    model_.open_work.Doubt(capture::kWorkKinds);
    return OnGap(v1::GAP_TOO_MUCH_IN_FLIGHT);
  }
  model_.losses.AddDrops(kind, count, time);
  if (kind == abi::kDroppedRangeEnds) {
    model_.open_work.Doubt(capture::kRangeKinds);
    model_.losses.AddGap(v1::GAP_RANGE_ENDS_DROPPED, time);
    return NoteGap(v1::GAP_RANGE_ENDS_DROPPED);
  }
  for (Subscriber* subscriber : subscribers_) subscriber->OnDrops(kind, count);
}

void Process::OnGap(v1::Gap gap) {
  if (gap == v1::GAP_OVER_QUOTA) model_.open_work.Doubt(HistoryKinds());  // Completions were lost.
  if (capture::IsLackOfSupport(gap)) {
    model_.losses.OpenGap(gap, 0);
  } else {
    model_.losses.AddGap(gap, {read_until_ns_, services_.loop.NowNs()});
  }
  NoteGap(gap);
}

void Process::NoteGap(v1::Gap gap) {
  ++revision_;
  for (Subscriber* subscriber : subscribers_) subscriber->OnGap(gap);
}

void Process::OnRoundEnd(uint64_t began_ns) {
  const OpenWork::Overflow overflow = model_.open_work.TakeOverflow();
  if (overflow.work) OnGap(v1::GAP_TOO_MUCH_IN_FLIGHT);
  // Every later snapshot lacks them among its open ranges. A session has them, and lacks nothing
  // unless one ends.
  if (overflow.ranges) model_.losses.OpenGap(v1::GAP_TOO_MANY_RANGES, 0);
  if (overflow.range_ends) NoteGap(v1::GAP_TOO_MANY_RANGES);
  read_until_ns_ = began_ns;
  if (model_.ring) model_.ring->Trim();
  for (Subscriber* subscriber : subscribers_) subscriber->OnRoundEnd();
}

}  // namespace rocprofd::daemon

#include "daemon/sources/snapshots/snapshot.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/host/process_state.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/sessions/completeness.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kPauseNs = 2 * kMillisecond;
// Unwritten data count against the memory quota, where they would crowd out the history that is
// being saved.
constexpr uint64_t kMaxUnwrittenBytes = kMB;

bool MightMatch(const Selector& selector, const Process& process) {
  return process.model().ring && process.has_used_gpu() &&
         selector.MatchesAllButName(process.model());
}

void MoveTo(uint64_t boottime_ns, v1::ClockPair& clocks) {
  clocks.set_unix_ns(clocks.unix_ns() + boottime_ns - clocks.boottime_ns());
  clocks.set_boottime_ns(boottime_ns);
}

void Copy(const capture::RecordList& records, Interval time, bool have_ended,
          Recording& recording) {
  for (const rocprofd_record_t& record : records) {
    if (time.Overlaps({capture::BeganAt(record), have_ended ? record.end_ns : kNever}))
      recording.AddIfChosen(record);
  }
  recording.GiveUpOnNames();
}

}  // namespace

uint64_t Snapshot::Poll(SourceContext& session, const CpuBudget& budget) {
  if (session.recording.is_stopping) return kNever;
  const uint64_t now_ns = session.recording.loop.NowNs();
  if (stage_ == Stage::kAwaitingAgents) Choose(session);
  if (stage_ == Stage::kSyncing) {
    auto is_awaited = [](const Chosen& one) { return one.process->IsAwaiting(one.sync); };
    if (now_ns >= sync_deadline_ns_ || std::ranges::none_of(chosen_, is_awaited))
      stage_ = Stage::kCutting;
  }
  for (; stage_ == Stage::kCutting && !chosen_.empty(); chosen_.pop_front()) {
    if (budget.IsSpent()) return now_ns;
    Cut(chosen_.front(), session);
  }
  if (stage_ < Stage::kCutting) return now_ns + kPauseNs;
  stage_ = Stage::kCopying;
  while (!parts_.empty()) {
    if (budget.IsSpent()) return now_ns;
    if (session.recording.store.UnwrittenBytes() >= kMaxUnwrittenBytes ||
        parts_.front().recording.is_filtering()) {
      return now_ns + kPauseNs;
    }
    if (!CopySome(parts_.front())) parts_.pop_front();
  }
  stage_ = Stage::kDone;
  session.stop(v1::STOP_REASON_SNAPSHOT_TAKEN, plan_.cause);
  return kNever;
}

void Snapshot::Choose(SourceContext& session) {
  const Selector& selector = session.recording.selector;
  std::vector<std::shared_ptr<const ProcessIdentity>> identities;
  chosen_.clear();
  for (Process& process : processes_.all()) {
    if (!MightMatch(selector, process)) continue;
    if (processes_.MayYetConnect(process)) return;
    chosen_.push_back({process.shared_from_this()});
    identities.push_back(process.model().identity);
  }
  NoteUnknownProcesses(selector);
  stage_ = Stage::kMatchingNames;
  EventLoop& loop = session.recording.loop;
  loop.Offload(
      ComputeQueueOf(session.recording.owner), lifetime_,
      [selector, identities] {
        std::vector<bool> matches;
        matches.reserve(identities.size());
        for (const auto& identity : identities) matches.push_back(selector.MatchesName(*identity));
        return matches;
      },
      [this, &loop](const std::vector<bool>& matches) {
        for (size_t i = 0; const Chosen& one : std::exchange(chosen_, {})) {
          if (matches[i++]) chosen_.push_back({one.process, one.process->RequestSync()});
        }
        stage_ = Stage::kSyncing;
        sync_deadline_ns_ = loop.NowNs() + kAgentTimeoutNs;
      });
}

// Reports the processes of which the recorder knows too little to tell whether they match.
void Snapshot::NoteUnknownProcesses(const Selector& selector) {
  if (!selector.processes().empty()) return;
  const uint64_t end_ns = plan_.at_ns.value_or(asked_ns_);
  const uint64_t kept_ns = Before(asked_ns_, recorder_.keep_ns());
  const Interval time{
      plan_.last_ns != 0 ? Before(end_ns, plan_.last_ns) : std::min(kept_ns, end_ns), end_ns};
  for (const FlightRecorder::Absence& absence : recorder_.Absences()) {
    if (!selector.MightMatchAccountOf(absence.owner)) continue;
    if (plan_.at_ns && absence.ended_ns < time.from_ns) continue;
    AddShortfall(fmt::format(
        "Some processes may be missing, since {}; choose those that you need with --pid.",
        absence.was_never_met ? "they came and went while the daemon was stopped or starved, or "
                                "past its limits on agents"
                              : "more have ended than the flight recorder can keep"));
  }
  for (const Interval& downtime : recorder_.downtimes() | std::views::reverse) {
    if (!downtime.Overlaps(time)) continue;
    return AddShortfall(fmt::format(
        "The daemon was restarted {} before the snapshot, and knows nothing of a process that came "
        "and went while it was down; choose another time with --last or --at, or choose processes "
        "with --pid.",
        FormatDuration(Before(asked_ns_, downtime.until_ns))));
  }
  if (const uint64_t known_ns = std::max(kept_ns, recorder_.since_ns());
      plan_.at_ns && (plan_.last_ns != 0 ? time.from_ns : end_ns) < known_ns) {
    AddShortfall(fmt::format(
        "Some processes may be missing, since the flight recorder knows of none that ended over {} "
        "ago; choose those that you need with --pid.",
        FormatDuration(asked_ns_ - known_ns)));
  }
}

void Snapshot::Cut(const Chosen& chosen, SourceContext& session) {
  const Process& process = *chosen.process;
  const ProcessModel& model = process.model();
  const uint64_t last_seen_ns = std::min(model.recorded.until_ns, session.recording.loop.NowNs());
  const uint64_t end_ns = plan_.at_ns.value_or(std::min(last_seen_ns, asked_ns_));
  const uint64_t wanted_ns = plan_.last_ns != 0 ? Before(end_ns, plan_.last_ns) : 0;
  if (plan_.at_ns && session.recording.selector.processes().empty()) {
    const Interval life{StartTimeNs(process.identity().id),
                        process.has_ended() ? model.ending->time_ns() : kNever};
    if (!life.Overlaps({wanted_ns, end_ns})) return;
  }
  Recording* recording = session.roster.Add(process.Describe(), process.tenant());
  if (recording == nullptr) return;
  recording->set_death(model.death);
  // Like the work that it left in flight, a fault matters however old it is.
  recording->KeepGpuFaults(model, {0, plan_.at_ns.value_or(kNever)});

  const uint64_t horizon_ns = model.ring->horizon_ns();
  const Interval time{horizon_ns != 0 ? std::max(wanted_ns, horizon_ns + 1) : wanted_ns,
                      plan_.at_ns.value_or(kNever)};
  const uint64_t until_ns = std::min(last_seen_ns, time.until_ns);
  const uint64_t began_ns = std::min(std::max(time.from_ns, model.recorded.from_ns), until_ns);
  recording->AddLosses(model.losses.During(time));
  const bool has_synced = process.HasSynced(chosen.sync);
  if (process.IsAwaiting(chosen.sync) && process.read_until_ns() < end_ns)
    recording->AddGap(v1::GAP_UNREAD);
  if (time.from_ns > wanted_ns && model.ring->quota_moved_horizon()) {
    recording->AddGap(v1::GAP_OVER_QUOTA);
  } else if (plan_.last_ns != 0 ? time.from_ns > wanted_ns : time.from_ns > time.until_ns) {
    AddShortfall(fmt::format(
        "{} has {}, since its ring holds no more; ask for less, or raise the daemon's "
        "--flight-recorder-size.",
        Who(model.description),
        time.from_ns > time.until_ns
            ? "nothing left of the time asked for"
            : fmt::format("only its last {} of the {} asked for",
                          FormatDuration(until_ns - began_ns), FormatDuration(plan_.last_ns))));
  }
  if (!process.has_had_agent()) return;
  span_.Include(began_ns);
  span_.Include(until_ns);
  // A GPU carries on while its process is stopped, so only a live agent can say what still runs.
  const auto status = has_synced ? ROCPROFD_WORK_IN_FLIGHT : ROCPROFD_WORK_COMPLETION_NOT_SEEN;
  parts_.push_back({Excerpt::Of(model, time, status), time, *recording});
}

bool Snapshot::CopySome(Part& part) {
  auto& [excerpt, time, recording, names] = part;
  if (!names) {
    names.emplace();
    for (const NamePtr& name : excerpt.names) names->Adopt(name);
    for (const auto& block : excerpt.blocks) {
      for (const auto& [id, kernel] : block->kernels) {
        if (kernel) names->Adopt(kernel);
      }
    }
    recording.UseNames(&*names);
  } else if (!excerpt.blocks.empty()) {
    const HistoryBlock& block = *excerpt.blocks.front();
    if (decoder_.Decode(*capture::FindSchema(block.kind), block.count, block.columns, records_)
            .ok()) {
      Copy(records_, time, /*have_ended=*/true, recording);
    } else {
      recording.AddGap(v1::GAP_CORRUPT_DATA);
    }
    excerpt.blocks.pop_front();
  } else if (excerpt.MemoryBytes() != 0) {
    Copy(std::exchange(excerpt.recent, {}), time, /*have_ended=*/true, recording);
    Copy(std::exchange(excerpt.open, {}), time, /*have_ended=*/false, recording);
  } else {
    recording.UseNames(nullptr);
    recording.SealAndShrink(/*all=*/true);
    return false;
  }
  return true;
}

void Snapshot::RequestStop(SourceContext&) {
  if (!parts_.empty()) parts_.front().recording.UseNames(nullptr);
  chosen_.clear();
}

// A block that the ring still has is charged there.
Source::Usage Snapshot::usage() const {
  uint64_t bytes = records_.capacity();
  for (const Part& part : parts_) {
    bytes += part.excerpt.MemoryBytes();
    for (const auto& block : part.excerpt.blocks)
      bytes += block.use_count() == 1 ? block->bytes() : 0;
  }
  return {.memory_bytes = bytes};
}

void Snapshot::AddShortfall(std::string sentence) {
  if (shortfalls_.size() <= kMaxProblems && std::ranges::count(shortfalls_, sentence) == 0)
    shortfalls_.push_back(std::move(sentence));
}

void Snapshot::Describe(v1::Session& session, std::vector<std::string>& problems) const {
  if (span_.last_ns != 0) {
    MoveTo(span_.first_ns, *session.mutable_started());
    if (session.has_stopped()) MoveTo(span_.last_ns, *session.mutable_stopped());
  }
  if (stage_ != Stage::kDone) {
    problems.emplace_back(session.has_stopped()
                              ? "The snapshot was stopped before it had all its records."
                              : "The snapshot is still being taken; wait for its end.");
  }
  std::ranges::copy(shortfalls_, std::back_inserter(problems));
}

}  // namespace rocprofd::daemon

#include "daemon/flight/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

// The loop has rings to drain in between.
constexpr uint64_t kSliceNs = kMillisecond;
constexpr uint64_t kDiskPauseNs = 5 * kMillisecond;
constexpr size_t kMaxShortfalls = 32;

absl::Status CheckConfig(const v1::SessionConfig& config) {
  for (const int kind : config.trace().kinds()) {
    if (kFlightKinds & abi::KindBit(kind)) continue;
    return absl::InvalidArgumentError(fmt::format(
        "the flight recorder keeps dispatches, copies and markers; for {}, start a session",
        capture::FindSchema(kind)->plural));
  }
  if (!config.trace().kernel_iterations().empty()) {
    return absl::InvalidArgumentError(
        "a snapshot lacks a kernel's first dispatches, so it cannot count iterations");
  }
  if (config.duration_ns() != 0) {
    return absl::InvalidArgumentError("a snapshot ends by itself, and has no duration");
  }
  return absl::OkStatus();
}

void CopyName(const Name& name, Recording& recording) {
  if (name.code_object) CopyName(*name.code_object, recording);
  for (const rocprofd_record_t& record : name.records) recording.OnCatalog(record);
}

void MoveTo(uint64_t boottime_ns, v1::ClockPair& clocks) {
  clocks.set_unix_ns(clocks.unix_ns() + boottime_ns - clocks.boottime_ns());
  clocks.set_boottime_ns(boottime_ns);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Snapshot>> Snapshot::Create(const v1::SessionConfig& config,
                                                           const FlightRecorder& recorder,
                                                           std::string why) {
  RETURN_IF_ERROR(CheckConfig(config));
  if (!recorder.enabled()) {
    return absl::FailedPreconditionError(
        "the flight recorder is off, so there is no past to save; start rocprofd with "
        "--flight-recorder, or record from now on with `rocprofctl session start`");
  }
  return std::unique_ptr<Snapshot>(
      new Snapshot(recorder, config.snapshot().last_ns(),
                   why.empty() ? "a snapshot was asked for" : std::move(why)));
}

std::vector<ProgramId> Snapshot::Begin(const Selector& selector, uint64_t now_ns) {
  asked_ns_ = now_ns;
  std::vector<ProgramId> programs;
  for (const auto& history : recorder_.histories()) {
    if (!selector.Matches(history->identity(), history->process(), history->tag())) continue;
    awaited_.push_back({history, history->RequestSync()});
    programs.push_back(history->identity().program());
  }
  for (const LostProcess* one : recorder_.Lost()) {
    if (selector.Matches(one->identity, one->process, one->tag)) lost_.push_back(*one);
  }
  NoteUnknownProcesses(selector);
  return programs;
}

// Of these the recorder knows too little to tell whether they match.
void Snapshot::NoteUnknownProcesses(const Selector& selector) {
  const auto might_match = std::bind_front(&Selector::MightMatchAccountOf, &selector);
  if (std::ranges::any_of(recorder_.OwnersOfForgotten(), might_match)) {
    shortfalls_.emplace_back(
        "Some processes may be missing, since more have ended than the flight recorder can keep; "
        "choose those that you need with --pid.");
  }
  if (std::ranges::any_of(recorder_.OwnersOfMissed(), might_match)) {
    shortfalls_.emplace_back(
        "Some processes may be missing, since they came and went while the daemon was stopped or "
        "starved, or past its limits on agents; choose those that you need with --pid.");
  }
  const std::optional<uint64_t> restarted_ns = recorder_.restarted_ns();
  if (!restarted_ns || selector.names_processes()) return;
  const uint64_t up_ns = asked_ns_ - *restarted_ns;
  if (up_ns < (last_ns_ != 0 ? last_ns_ : recorder_.keep_ns())) {
    shortfalls_.push_back(fmt::format(
        "The daemon was restarted {} before the snapshot, and has nothing from before then; ask "
        "for no more than that with --last, or choose later processes with --pid.",
        FormatDuration(up_ns)));
  }
}

uint64_t Snapshot::Tick(uint64_t now_ns, bool has_room, AddRecording add_recording) {
  if (!cut_) {
    const bool answered = std::ranges::all_of(
        awaited_, [](const Awaited& one) { return one.history->HasSynced(one.sync); });
    if (!answered && now_ns < asked_ns_ + kAgentPatienceNs) return asked_ns_ + kAgentPatienceNs;
    Cut(add_recording);
  }
  if (!has_room) return now_ns + kDiskPauseNs;
  for (const uint64_t until_ns = abi::BoottimeNs() + kSliceNs;
       !parts_.empty() && abi::BoottimeNs() < until_ns;) {
    auto& [excerpt, recording] = parts_.front();
    if (!excerpt.ended.empty()) {
      CopyOldest(excerpt.ended, excerpt.from_ns, recording);
    } else if (!excerpt.open.empty()) {
      CopyOldest(excerpt.open, 0, recording);
    } else {
      for (const auto& queue : excerpt.queues) CopyName(*queue, recording);
      recording.Finish();
      parts_.pop_front();
    }
  }
  return now_ns;
}

void Snapshot::Describe(v1::Session& session) const {
  if (span_.last_ns != 0) {
    MoveTo(span_.first_ns, *session.mutable_started());
    if (session.has_stopped()) MoveTo(span_.last_ns, *session.mutable_stopped());
  }
  v1::Completeness& completeness = *session.mutable_completeness();
  for (const std::string& shortfall : shortfalls_) completeness.add_problems(shortfall);
  if (!done()) {
    completeness.add_problems(session.has_stopped()
                                  ? "The snapshot was stopped before it had all its records."
                                  : "The snapshot is still being taken; wait for its end.");
  }
  completeness.set_complete(completeness.problems().empty());
}

// All at one moment, which is quick: the blocks are shared, not copied.
void Snapshot::Cut(AddRecording add_recording) {
  cut_ = true;
  for (const LostProcess& one : std::exchange(lost_, {})) {
    Recording* recording = add_recording(one.process);
    if (recording == nullptr) return;
    recording->AddGap(one.gap);
    recording->set_death(one.death);
  }
  for (const auto& [history, sync] : std::exchange(awaited_, {})) {
    Excerpt excerpt = history->Cut(last_ns_, asked_ns_, history->HasSynced(sync));
    Recording* recording = add_recording(excerpt.process);
    if (recording == nullptr) return;
    for (const auto& [kind, count] : excerpt.losses.drops) recording->OnDrops(kind, count);
    for (const v1::Gap gap : excerpt.losses.gaps) recording->OnGap(gap);
    recording->set_death(excerpt.death);
    if (excerpt.outgrew_ring && shortfalls_.size() < kMaxShortfalls) {
      shortfalls_.push_back(fmt::format(
          "Process {} ({}) has only its last {} of the {} asked for, since its ring holds no more; "
          "ask for less, or raise the daemon's --flight-recorder-size.",
          excerpt.process.pid(), excerpt.process.name(),
          FormatDuration(excerpt.to_ns - excerpt.began_ns), FormatDuration(last_ns_)));
    }
    span_.Include(excerpt.began_ns);
    span_.Include(excerpt.to_ns);
    parts_.push_back({std::move(excerpt), *recording});
  }
}

void Snapshot::CopyOldest(HeldBlocks& blocks, uint64_t from_ns, Recording& recording) {
  const std::shared_ptr<const HeldBlock> block = std::move(blocks.front());
  blocks.pop_front();
  if (!decoder_.Decode(*capture::FindSchema(block->kind), block->count, block->columns, records_)
           .ok()) {
    return recording.AddGap(v1::GAP_CORRUPT_DATA);
  }
  for (const auto& name : block->names) CopyName(*name, recording);
  for (const rocprofd_record_t& record : records_) {
    if (record.end_ns >= from_ns) recording.AddIfChosen(record);
  }
}

}  // namespace rocprofd::daemon

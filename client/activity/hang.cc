#include "client/activity/hang.h"

#include <absl/functional/function_ref.h>

#include <functional>
#include <map>
#include <set>
#include <tuple>

#include "client/analysis/kernel_family.h"

namespace rocprofd::activity {
namespace {

using Members = std::vector<ProcessStatus>;

// A larger size is ignored, since a process reports the size itself and may be wrong.
constexpr uint64_t kMaxRanks = 1 << 20;

bool HasEnded(const ProcessStatus& status) {
  return status.state == State::kDead || status.state == State::kFinished;
}

bool TakesPart(const ProcessStatus& status) {
  return !HasEnded(status) && status.state != State::kBystander;
}

bool HasUsedGpu(const ProcessStatus& status) { return status.known->has_used_gpu; }

// Keeps launchers and helpers, which never use a GPU, from being taken for stuck ranks. One that
// has inherited the rank of a process that does use a GPU is a bystander. After a daemon's restart,
// one without a rank cannot be told from a process that was stuck before, so it counts as not
// recorded.
void ReclassifyHelpers(Members& members) {
  std::set<uint32_t> served_ranks;
  bool any_works = false;
  for (const ProcessStatus& member : members) {
    if (HasEnded(member) || !HasUsedGpu(member)) continue;
    any_works |= member.state == State::kWorking || member.state == State::kUnseen;
    if (member.process().has_rank()) served_ranks.insert(member.process().rank());
  }
  for (ProcessStatus& member : members) {
    if (HasUsedGpu(member) || (member.state != State::kIdle && member.state != State::kQuiet))
      continue;
    if (member.process().has_rank()) {
      if (served_ranks.contains(member.process().rank())) member.state = State::kBystander;
    } else if (any_works && member.state == State::kQuiet) {
      member.state = State::kNotRecorded;
    }
  }
}

// Nodes' clocks differ, so processes are compared by their ages and not by their times.
uint64_t RunAge(const ProcessStatus& status) { return status.AgeOf(status.activity->started_ns()); }
uint64_t EndAge(const ProcessStatus& status) { return HasEnded(status) ? status.TimeInState() : 0; }

// Daemons remember ended processes for a long time, so this keeps only the job's latest run: that
// of the living processes, or else of the last to end. It removes processes that ended before the
// run began, those whose rank has been started again, and helpers that have finished.
void KeepLatestRun(Members& members) {
  const bool any_live = std::ranges::any_of(members, TakesPart);
  uint64_t run_age = 0;
  std::map<uint32_t, uint64_t> youngest_of_rank;
  const ProcessStatus* last_to_end = nullptr;
  // A tool that a script runs after its job has crashed is not a new run.
  auto recency = [](const ProcessStatus& ended) {
    return std::pair(!HasUsedGpu(ended), EndAge(ended));
  };
  for (const ProcessStatus& member : members) {
    if (TakesPart(member)) run_age = std::max(run_age, RunAge(member));
    if (HasEnded(member) && (!last_to_end || recency(member) < recency(*last_to_end))) {
      last_to_end = &member;
    }
    const bool is_helper = !TakesPart(member) && !HasUsedGpu(member);
    const bool is_seen = member.depth() != Depth::kNone || HasEnded(member);
    if (!member.process().has_rank() || !is_seen || is_helper) continue;
    uint64_t& youngest =
        youngest_of_rank.try_emplace(member.process().rank(), RunAge(member)).first->second;
    youngest = std::min(youngest, RunAge(member));
  }
  if (!any_live && last_to_end != nullptr) run_age = RunAge(*last_to_end);
  std::erase_if(members, [&](const ProcessStatus& member) {
    if (!HasEnded(member)) return false;
    if (EndAge(member) > run_age) return true;
    if (!member.process().has_rank()) return any_live && member.state == State::kFinished;
    return youngest_of_rank[member.process().rank()] < EndAge(member);
  });
}

std::vector<uint32_t> MissingRanks(const Members& members) {
  std::set<uint32_t> present;
  uint64_t ranks = 0;
  for (const ProcessStatus& member : members) {
    if (!member.process().has_rank()) continue;
    present.insert(member.process().rank());
    ranks =
        std::max<uint64_t>({ranks, member.activity->world_size(), member.process().rank() + 1ULL});
  }
  std::vector<uint32_t> missing;
  for (uint32_t rank = 0; rank < ranks && ranks <= kMaxRanks; ++rank) {
    if (!present.contains(rank)) missing.push_back(rank);
  }
  return missing;
}

bool IsDeadRank(const ProcessStatus& status) {
  return status.state == State::kDead && status.process().has_rank();
}

bool WritesOnHost(const ProcessStatus& status) {
  return (status.state == State::kIdle || status.state == State::kWorking) && status.IsWriting();
}

// While one rank writes a checkpoint, the others wait for it on the host or in a collective.
bool MayWaitForCheckpoint(const ProcessStatus& member) {
  if (member.state == State::kInKernel) {
    return analysis::IsCollective(member.queue->kernel()) ||
           analysis::IsCollective(member.KernelBefore(*member.queue));
  }
  return member.state == State::kIdle || member.state == State::kBlocked ||
         !(member.IsStalled() || IsDeadRank(member));
}

bool IsSaving(const Members& members) {
  return std::ranges::any_of(members, WritesOnHost) &&
         std::ranges::all_of(members, MayWaitForCheckpoint) &&
         std::ranges::any_of(members, [](const ProcessStatus& member) {
           return member.IsStalled() || member.MayBeStuck();
         });
}

// RCCL's calls tell whom the others wait for, and so whether a checkpoint explains that.
bool AllWaitForCheckpoint(std::span<const CollectiveStall> stalls) {
  return std::ranges::all_of(stalls, [](const CollectiveStall& stall) {
    return stall.is_consequence ||
           (stall.cause == CollectiveStall::Cause::kNeverCalled &&
            std::ranges::any_of(stall.odd, WritesOnHost, &Participant::status));
  });
}

Verdict VerdictOn(const Members& members, bool is_saving) {
  auto any = [&](auto test) { return std::ranges::any_of(members, test); };
  auto any_is = [&](State state) {
    return any([&](const ProcessStatus& member) { return member.state == state; });
  };
  if (!any(TakesPart)) {
    if (any_is(State::kDead)) return Verdict::kFailed;
    return any_is(State::kFinished) ? Verdict::kFinished : Verdict::kUnknown;
  }
  if (!is_saving) {
    if (any(&ProcessStatus::IsStalled) || any(IsDeadRank)) return Verdict::kHung;
    if (any(&ProcessStatus::MayBeStuck)) return Verdict::kUnknown;
  }
  if (any_is(State::kNotRecorded) || any_is(State::kUnseen)) return Verdict::kUnknown;
  return is_saving || any_is(State::kWorking) ? Verdict::kHealthy : Verdict::kIdle;
}

std::vector<Group> GroupByState(Members members) {
  std::ranges::stable_sort(members, {}, [](const ProcessStatus& member) {
    return std::pair(!member.process().has_rank(), member.process().rank());
  });
  std::map<std::pair<State, std::string_view>, Group> by_state;
  for (const ProcessStatus& member : members) {
    std::string_view kernel;
    if (member.state == State::kInKernel) kernel = member.queue->kernel();
    Group& group =
        by_state[{member.state, member.state == State::kIdle ? member.Marker() : kernel}];
    group.state = member.state;
    group.kernel = kernel;
    group.members.push_back(member);
    if (member.process().has_rank()) group.ranks.push_back(member.process().rank());
  }
  std::vector<Group> groups;
  groups.reserve(by_state.size());
  for (auto& [key, group] : by_state) groups.push_back(std::move(group));
  return groups;
}

// The tiers go from the likeliest cause of a hang to the least likely.
enum class Tier { kCannotRun, kOrdinary, kUnseen, kBystander };

Tier TierOf(State state, Verdict verdict) {
  if (state <= State::kSilent) return Tier::kCannotRun;
  if (state == State::kBystander) return Tier::kBystander;
  // In a hung job, what cannot be seen is as suspect as the rest.
  const bool is_unseen =
      state == State::kNotRecorded || state == State::kUnseen || state == State::kMissing;
  return is_unseen && verdict != Verdict::kHung ? Tier::kUnseen : Tier::kOrdinary;
}

// A process that cannot run is a cause whatever the others do. Among the rest, the odd one is in
// the smallest group, and a collective waits for somebody else.
auto Oddness(const Group& group, Verdict verdict) {
  return std::tuple(TierOf(group.state, verdict), group.size(), group.state == State::kWorking,
                    analysis::IsCollective(group.kernel), group.state);
}

void MarkOdd(Job& job, absl::FunctionRef<bool(const ProcessStatus&)> is_odd) {
  for (Group& group : job.groups) {
    for (ProcessStatus& member : group.members) member.is_odd = is_odd(member);
  }
}

Job DiagnoseJob(std::string id, Members members, const HangQuestion& question) {
  Job job{.id = std::move(id), .stalls = FindCollectiveStalls(members, question.threshold_ns)};
  job.is_saving = job.stalls.empty() ? IsSaving(members)
                                     : AllWaitForCheckpoint(job.stalls) &&
                                           std::ranges::all_of(members, MayWaitForCheckpoint);
  job.verdict = VerdictOn(members, job.is_saving);
  if (!job.is_saving) {
    for (const CollectiveStall& stall : job.stalls)
      job.verdict = std::max(job.verdict, stall.may_end ? Verdict::kUnknown : Verdict::kHung);
  }
  std::vector<uint32_t> missing;
  if (!question.is_narrowed) missing = MissingRanks(members);
  job.groups = GroupByState(std::move(members));
  if (!missing.empty()) {
    job.verdict = std::max(job.verdict, Verdict::kUnknown);
    job.groups.push_back({.state = State::kMissing, .ranks = std::move(missing)});
  }
  std::ranges::stable_sort(job.groups, {},
                           [&](const Group& group) { return Oddness(group, job.verdict); });
  if (job.is_saving) {
    MarkOdd(job, WritesOnHost);
  } else if (!job.stalls.empty() && !job.stalls.front().odd.empty()) {
    MarkOdd(job, [&](const ProcessStatus& member) {
      return std::ranges::any_of(job.stalls.front().odd, [&](const Participant& participant) {
        return participant.status.activity == member.activity;
      });
    });
  } else if (!job.groups.empty()) {
    for (ProcessStatus& member : job.groups.front().members) member.is_odd = true;
  }
  return job;
}

}  // namespace

std::string_view NameOf(Verdict verdict) {
  constexpr std::string_view kNames[] = {"finished", "idle",   "healthy",
                                         "unknown",  "failed", "hung"};
  return kNames[static_cast<size_t>(verdict)];
}

std::vector<const ProcessStatus*> Job::Members() const {
  std::vector<const ProcessStatus*> members;
  for (const Group& group : groups) {
    for (const ProcessStatus& member : group.members) members.push_back(&member);
  }
  return members;
}

HangReport DiagnoseHang(std::span<const NodeAnswer> nodes, const HangQuestion& question) {
  std::map<std::string, Members> by_job;
  bool all_answered = true, any_live = false;
  for (const NodeAnswer& node : nodes) {
    all_answered &= node.activity.ok();
    if (!node.activity.ok()) continue;
    for (const v1::ProcessActivity& process : node.activity->processes()) {
      Members& members = by_job[process.process().job()];
      any_live |= TakesPart(members.emplace_back(Assess(node, process, question.threshold_ns)));
    }
  }
  HangReport report;
  for (auto& [id, members] : by_job) {
    ReclassifyHelpers(members);
    if (!question.names_processes) {
      if (any_live && std::ranges::none_of(members, TakesPart)) continue;
      KeepLatestRun(members);
    }
    Job& job = report.jobs.emplace_back(DiagnoseJob(id, std::move(members), question));
    if (!all_answered) job.verdict = std::max(job.verdict, Verdict::kUnknown);
  }
  std::ranges::stable_sort(report.jobs, std::greater(), &Job::verdict);
  if (!report.jobs.empty()) report.verdict = report.jobs.front().verdict;
  return report;
}

}  // namespace rocprofd::activity

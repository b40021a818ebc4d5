#include "client/activity/collective_stalls.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "client/activity/call_progress.h"
#include "client/activity/stall_dependencies.h"
#include "client/analysis/collective_terms.h"

namespace rocprofd::activity {
namespace {

using Call = v1::CollectiveCall;
using Cause = CollectiveStall::Cause;

// A larger size is ignored, since a process reports the size itself and may be wrong.
constexpr uint32_t kMaxRanks = 1 << 17;
constexpr uint32_t kFirstCustomReduction = 5;

// A series is the calls that share one sequence of numbers: the collectives of a communicator, or
// one rank's sends to a peer, or its receives from a peer.
struct Series {
  bool Has(const Call& call) const {
    return operation == 0 ? !analysis::IsPointToPoint(call.operation())
                          : call.operation() == operation && call.peer() == peer;
  }

  uint32_t operation = 0;  // 0 for the collectives.
  uint32_t peer = 0;
};

const Call* FindCall(const v1::Communicator& view, Series series, uint64_t sequence) {
  const auto found = std::ranges::find_if(view.calls(), [&](const Call& call) {
    return series.Has(call) && call.sequence() == sequence;
  });
  return found != view.calls().end() ? &*found : nullptr;
}

const Call* LastCall(const v1::Communicator& view, Series series) {
  const Call* last = nullptr;
  for (const Call& call : view.calls()) {
    if (series.Has(call) && (last == nullptr || call.sequence() > last->sequence())) last = &call;
  }
  return last;
}

bool IsOdd(const CollectiveStall& stall, const Participant& participant) {
  return std::ranges::count(stall.odd, participant.rank, &Participant::rank) != 0;
}

// Returns the arguments that all the ranks of an operation must agree on.
auto SignatureOf(const Call& call) {
  const uint32_t operation = call.operation();
  if (analysis::IsPointToPoint(operation)) return std::tuple(0U, call.bytes(), 0U, 0U, 0U);
  return std::tuple(operation, operation == ROCPROFD_ALL_TO_ALL_V ? 0 : call.bytes(),
                    call.data_type(), call.peer(),
                    std::min(call.reduction(), kFirstCustomReduction));
}

// Gathers what each rank reports of one communicator, and finds that communicator's stalls.
class StallFinder {
 public:
  StallFinder(std::span<const ProcessStatus> job, uint64_t threshold_ns)
      : job_(job), threshold_ns_(threshold_ns) {}

  void Add(const ProcessStatus& status, const v1::Communicator& view) {
    id_ = view.id();
    reporting_.push_back({.rank = view.rank(), .view = &view, .status = status});
    if (view.ranks() <= kMaxRanks) size_ = std::max(size_, view.ranks());
  }

  void FindStalls(std::vector<CollectiveStall>& stalls) {
    if (std::ranges::none_of(
            reporting_, [&](const Participant& participant) { return HasWaited(participant); }))
      return;
    ArrangeByRank();
    if (auto stall = FindStallInCreation()) return stalls.push_back(*std::move(stall));
    if (auto stall = FindStallInCollective()) stalls.push_back(*std::move(stall));
    for (const Participant& participant : by_rank_) {
      if (auto stall = FindStallInPointToPoint(participant)) stalls.push_back(*std::move(stall));
    }
  }

 private:
  // The ranks that take part in an operation, each with the series in which it numbers its call.
  using Members = std::span<const std::pair<const Participant*, Series>>;

  bool HasWaited(const Participant& participant, const Call& call) const {
    const CallProgress progress = ProgressOf(participant.status, call);
    return progress.waits() && progress.age_ns >= threshold_ns_;
  }
  bool HasWaitedInCreation(const Participant& participant) const {
    return participant.view->is_being_created() &&
           participant.status.AgeOf(participant.view->created_ns()) >= threshold_ns_;
  }
  bool HasWaited(const Participant& participant) const {
    return !participant.view->is_closed() &&
           (HasWaitedInCreation(participant) ||
            std::ranges::any_of(participant.view->calls(),
                                [&](auto& call) { return HasWaited(participant, call); }));
  }

  // Fills `by_rank_`. The process of a rank that has not reported the communicator can be found
  // only if the communicator's ranks are the job's own.
  void ArrangeByRank() {
    std::map<const v1::ProcessActivity*, int> ranks_held;
    for (const Participant& participant : reporting_) ++ranks_held[participant.status.activity];
    bool is_world = true;
    by_rank_.resize(size_);
    for (Participant& participant : reporting_) {
      const v1::Process& process = participant.status.process();
      participant.goes_by_job_rank =
          process.has_rank() && ranks_held[participant.status.activity] == 1;
      if (participant.view->ranks() == 0) continue;
      is_world &= participant.goes_by_job_rank && process.rank() == participant.rank &&
                  participant.status.activity->world_size() == size_;
      if (participant.rank < size_) by_rank_[participant.rank] = participant;
    }
    for (uint32_t rank = 0; rank < size_; ++rank) {
      by_rank_[rank].rank = rank;
      if (by_rank_[rank].view == nullptr) by_rank_[rank].goes_by_job_rank = is_world;
    }
    for (const ProcessStatus& status : job_) {
      const uint32_t rank = status.process().rank();
      if (!is_world || !status.process().has_rank() || rank >= size_ ||
          by_rank_[rank].view != nullptr)
        continue;
      if (by_rank_[rank].status.activity == nullptr || status.state != State::kBystander)
        by_rank_[rank].status = status;
    }
  }

  // Only a rank that lists all its communicators is known not to have created one that it omits.
  static bool ListsAllCommunicators(const Participant& participant) {
    return participant.status.activity != nullptr &&
           participant.status.activity->communicators().is_whole();
  }

  CollectiveStall NewStall() const { return {.communicator = id_, .ranks = size_}; }

  std::optional<CollectiveStall> FindStallInCreation() const {
    CollectiveStall stall = NewStall();
    for (const Participant& participant : reporting_) {
      if (!participant.view->is_being_created()) continue;
      stall.waiting.push_back(participant);
      stall.age_ns =
          std::max(stall.age_ns, participant.status.AgeOf(participant.view->created_ns()));
    }
    if (stall.waiting.empty() || stall.age_ns < threshold_ns_) return std::nullopt;
    std::vector<Participant> unknown;
    for (const Participant& participant : by_rank_) {
      if (participant.view == nullptr)
        (ListsAllCommunicators(participant) ? stall.odd : unknown).push_back(participant);
    }
    if (!stall.odd.empty()) {
      stall.cause = Cause::kNeverCalled;
    } else if (!unknown.empty()) {
      stall.cause = Cause::kUnknownRanks;
      stall.odd = std::move(unknown);
    }
    stall.may_end = stall.cause != Cause::kNeverCalled;
    return stall;
  }

  std::optional<CollectiveStall> FindStallInCollective() const {
    std::set<uint64_t> waited_in;
    std::vector<std::pair<const Participant*, Series>> everybody;
    for (const Participant& participant : by_rank_) {
      everybody.emplace_back(&participant, Series());
      if (participant.view == nullptr || participant.view->is_closed()) continue;
      for (const Call& call : participant.view->calls()) {
        if (Series().Has(call) && HasWaited(participant, call)) waited_in.insert(call.sequence());
      }
    }
    // One kernel may carry a group of collectives, and any of them may be the one that lacks a
    // rank.
    std::optional<CollectiveStall> best;
    for (const uint64_t sequence : waited_in) {
      KeepMoreSpecific(DiagnoseOperation(everybody, sequence), best);
    }
    if (best && (best->cause == Cause::kNeverCalled || best->cause == Cause::kAllInside)) {
      BlameEarlierMismatch(everybody, *best);
    }
    return best;
  }

  // After a rank has skipped a call, its next few may still pair up with the others' and end. So
  // the mismatch that shows the skip can lie before the call that is stuck.
  static void BlameEarlierMismatch(Members members, CollectiveStall& stall) {
    constexpr uint64_t kLookBack = 8;
    const uint64_t stuck = stall.call->sequence();
    for (uint64_t earlier = stuck - std::min(stuck, kLookBack); earlier < stuck; ++earlier) {
      CollectiveStall mismatch;
      if (!FindMinority(members, earlier, mismatch)) continue;
      auto differed = [&](const Participant& each) { return IsOdd(mismatch, each); };
      if (!std::ranges::all_of(stall.odd, differed)) return;
      stall.cause = Cause::kMismatch;
      stall.odd = std::move(mismatch.odd);
      return;
    }
  }

  std::optional<CollectiveStall> FindStallInPointToPoint(const Participant& participant) const {
    std::optional<CollectiveStall> best;
    if (participant.view == nullptr || participant.view->is_closed()) return best;
    for (const Call& call : participant.view->calls()) {
      if (Series().Has(call) || call.peer() >= size_ || !HasWaited(participant, call)) continue;
      const uint32_t answer = call.operation() == ROCPROFD_SEND ? ROCPROFD_RECV : ROCPROFD_SEND;
      const std::pair<const Participant*, Series> both[] = {
          {&participant, {call.operation(), call.peer()}},
          {&by_rank_[call.peer()], {answer, participant.rank}}};
      std::optional<CollectiveStall> stall = DiagnoseOperation(both, call.sequence());
      // Both ends find the same stall, so only the sender reports it.
      if (stall && stall->cause != Cause::kNeverCalled && stall->cause != Cause::kUnknownRanks &&
          call.operation() == ROCPROFD_RECV && HasCounterpartThatWaited(both[1], call.sequence())) {
        continue;
      }
      KeepMoreSpecific(std::move(stall), best);
    }
    return best;
  }

  bool HasCounterpartThatWaited(const Members::value_type& other, uint64_t sequence) const {
    const Call* call = FindCall(*other.first->view, other.second, sequence);
    return call != nullptr && HasWaited(*other.first, *call);
  }

  static void KeepMoreSpecific(std::optional<CollectiveStall> found,
                               std::optional<CollectiveStall>& best) {
    if (found && (!best || found->cause < best->cause)) best = std::move(found);
  }

  // Returns whether the members' calls differ. If so, it sets the stall's call to the commonest,
  // and its odd ranks to those that made another.
  static bool FindMinority(Members members, uint64_t sequence, CollectiveStall& stall) {
    std::vector<std::vector<Participant>> groups;
    for (const auto& [participant, series] : members) {
      Participant caller = *participant;
      caller.call =
          participant->view != nullptr ? FindCall(*participant->view, series, sequence) : nullptr;
      if (caller.call == nullptr) continue;
      auto group = std::ranges::find(groups, SignatureOf(*caller.call),
                                     [](const auto& each) { return SignatureOf(*each[0].call); });
      (group != groups.end() ? *group : groups.emplace_back()).push_back(caller);
    }
    if (groups.size() < 2) return false;
    std::ranges::stable_sort(groups, std::greater(), &std::vector<Participant>::size);
    stall.call = groups[0][0].call;
    stall.odd.clear();
    for (const auto& group : std::span(groups).subspan(1)) {
      stall.odd.insert(stall.odd.end(), group.begin(), group.end());
    }
    return true;
  }

  std::optional<CollectiveStall> DiagnoseOperation(Members members, uint64_t sequence) const {
    CollectiveStall stall = NewStall();
    std::vector<Participant> absent, behind, in_call, unknown;
    bool any_ended = false, is_certain = false;
    for (const auto& [member, series] : members) {
      Participant participant = *member;
      if (participant.view == nullptr) {
        (ListsAllCommunicators(participant) ? absent : unknown).push_back(participant);
        continue;
      }
      participant.call = FindCall(*participant.view, series, sequence);
      if (participant.call == nullptr) {
        participant.call = LastCall(*participant.view, series);
        const bool is_known = participant.call != nullptr || series.operation == 0 ||
                              participant.view->lists_every_peer();
        const bool is_past = participant.call != nullptr && participant.call->sequence() > sequence;
        any_ended |= is_past;
        if (!is_past) (is_known ? absent : unknown).push_back(participant);
        continue;
      }
      const CallProgress progress = ProgressOf(participant.status, *participant.call);
      participant.queue = progress.queue;
      any_ended |= progress.stage == CallProgress::kEnded;
      if (progress.stage == CallProgress::kInGroup) absent.push_back(participant);
      if (progress.stage == CallProgress::kQueued) behind.push_back(participant);
      if (progress.stage == CallProgress::kInCall) in_call.push_back(participant);
      if (!progress.waits()) continue;
      is_certain |= progress.stage != CallProgress::kRunningOrEnded;
      stall.age_ns = std::max(stall.age_ns, progress.age_ns);
      if (stall.call == nullptr) stall.call = participant.call;
      stall.waiting.push_back(participant);
    }
    if (stall.call == nullptr) return std::nullopt;
    // A rank that has launched nothing holds up those whose kernels run.
    if (in_call.size() < stall.waiting.size())
      behind.insert(behind.end(), in_call.begin(), in_call.end());

    if (FindMinority(members, sequence, stall)) {
      stall.cause = Cause::kMismatch;
    } else if (!absent.empty()) {
      stall.cause = Cause::kNeverCalled;
      stall.odd = std::move(absent);
    } else if (!behind.empty()) {
      stall.cause = Cause::kBehind;
      stall.odd = std::move(behind);
    } else if (!unknown.empty()) {
      stall.cause = Cause::kUnknownRanks;
      stall.odd = std::move(unknown);
    }
    std::erase_if(stall.waiting, [&](const Participant& each) { return IsOdd(stall, each); });
    // If every waiting kernel may in fact have ended, there is a stall only if an odd rank explains
    // why none can have.
    if (!is_certain && (any_ended || stall.cause > Cause::kBehind)) return std::nullopt;
    return stall;
  }

  const std::span<const ProcessStatus> job_;
  const uint64_t threshold_ns_;
  uint64_t id_ = 0;
  uint32_t size_ = 0;
  std::vector<Participant> reporting_;  // The ranks whose agents list the communicator.
  std::vector<Participant> by_rank_;
};

}  // namespace

std::string_view NameOf(Cause cause) {
  constexpr std::string_view kNames[] = {"ordering", "mismatch",      "never_called",
                                         "behind",   "unknown_ranks", "all_inside"};
  return kNames[static_cast<size_t>(cause)];
}

std::vector<CollectiveStall> FindCollectiveStalls(std::span<const ProcessStatus> job,
                                                  uint64_t threshold_ns) {
  std::map<uint64_t, StallFinder> communicators;
  for (const ProcessStatus& status : job) {
    for (const v1::Communicator& view : status.activity->communicators().communicators()) {
      communicators.try_emplace(view.id(), job, threshold_ns).first->second.Add(status, view);
    }
  }
  std::vector<CollectiveStall> stalls;
  for (auto& [id, finder] : communicators) finder.FindStalls(stalls);

  MarkCyclesAndConsequences(stalls);
  std::ranges::stable_sort(stalls, {}, [](const CollectiveStall& stall) {
    return std::tuple(stall.is_consequence, stall.cause, -std::ssize(stall.waiting));
  });
  return stalls;
}

}  // namespace rocprofd::activity

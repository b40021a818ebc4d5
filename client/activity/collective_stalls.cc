#include "client/activity/collective_stalls.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "client/activity/call_progress.h"
#include "client/analysis/collective_terms.h"

namespace rocprofd::activity {
namespace {

using Call = v1::CollectiveCall;
using Cause = CollectiveStall::Cause;

// A process says how large its communicator is, and may be wrong.
constexpr uint32_t kMaxRanks = 1 << 17;
constexpr uint32_t kProgramsOwnReduction = 5;

// The collectives of a communicator, or one rank's sends to a peer, or its receives from one.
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

// What all the ranks of an operation must agree on.
auto SignatureOf(const Call& call) {
  const uint32_t operation = call.operation();
  if (analysis::IsPointToPoint(operation)) return std::tuple(0U, call.bytes(), 0U, 0U, 0U);
  return std::tuple(operation, operation == ROCPROFD_ALL_TO_ALL_V ? 0 : call.bytes(),
                    call.data_type(), call.peer(),
                    std::min(call.reduction(), kProgramsOwnReduction));
}

// The ranks of one communicator, as far as they are known.
class Ranks {
 public:
  Ranks(std::span<const ProcessStatus> job, uint64_t threshold_ns)
      : job_(job), threshold_ns_(threshold_ns) {}

  void Add(const ProcessStatus& status, const v1::Communicator& view) {
    id_ = view.id();
    known_.push_back({.rank = view.rank(), .view = &view, .status = status});
    if (view.ranks() <= kMaxRanks) size_ = std::max(size_, view.ranks());
  }

  void FindStalls(std::vector<CollectiveStall>& stalls) {
    if (std::ranges::none_of(known_, [&](const Party& party) { return HasWaited(party); })) return;
    Place();
    if (auto stall = InCreation()) return stalls.push_back(*std::move(stall));
    if (auto stall = InCollective()) stalls.push_back(*std::move(stall));
    for (const Party& party : all_) {
      if (auto stall = InExchange(party)) stalls.push_back(*std::move(stall));
    }
  }

 private:
  // Those that take part in an operation, and where each counts it.
  using Members = std::span<const std::pair<const Party*, Series>>;

  bool HasWaited(const Party& party, const Call& call) const {
    const CallProgress progress = ProgressOf(party.status, call);
    return progress.waits() && progress.age_ns >= threshold_ns_;
  }
  bool HasWaitedInCreation(const Party& party) const {
    return party.view->is_being_created() &&
           party.status.AgeOf(party.view->created_ns()) >= threshold_ns_;
  }
  bool HasWaited(const Party& party) const {
    return !party.view->is_closed() &&
           (HasWaitedInCreation(party) || std::ranges::any_of(party.view->calls(), [&](auto& call) {
              return HasWaited(party, call);
            }));
  }

  // Gives every rank its place. A rank that has said nothing can be told only in a communicator
  // whose ranks are the job's.
  void Place() {
    std::map<const v1::ProcessActivity*, int> ranks_held;
    for (const Party& party : known_) ++ranks_held[party.status.activity];
    bool is_world = true;
    all_.resize(size_);
    for (Party& party : known_) {
      const v1::Process& process = party.status.process();
      party.goes_by_job_rank = process.has_rank() && ranks_held[party.status.activity] == 1;
      if (party.view->ranks() == 0) continue;
      is_world &= party.goes_by_job_rank && process.rank() == party.rank &&
                  party.status.activity->world_size() == size_;
      if (party.rank < size_) all_[party.rank] = party;
    }
    for (uint32_t rank = 0; rank < size_; ++rank) {
      all_[rank].rank = rank;
      if (all_[rank].view == nullptr) all_[rank].goes_by_job_rank = is_world;
    }
    for (const ProcessStatus& status : job_) {
      const uint32_t rank = status.process().rank();
      if (!is_world || !status.process().has_rank() || rank >= size_ || all_[rank].view != nullptr)
        continue;
      if (all_[rank].status.activity == nullptr || status.state != State::kBystander)
        all_[rank].status = status;
    }
  }

  // Whether its silence about this communicator means that it has not created it.
  static bool HasToldAll(const Party& party) {
    return party.status.activity != nullptr && party.status.activity->communicators().is_whole();
  }

  CollectiveStall NewStall() const { return {.communicator = id_, .ranks = size_}; }

  std::optional<CollectiveStall> InCreation() const {
    CollectiveStall stall = NewStall();
    for (const Party& party : known_) {
      if (!party.view->is_being_created()) continue;
      stall.waiting.push_back(party);
      stall.age_ns = std::max(stall.age_ns, party.status.AgeOf(party.view->created_ns()));
    }
    if (stall.waiting.empty() || stall.age_ns < threshold_ns_) return std::nullopt;
    std::vector<Party> unknown;
    for (const Party& party : all_) {
      if (party.view == nullptr) (HasToldAll(party) ? stall.odd : unknown).push_back(party);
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

  std::optional<CollectiveStall> InCollective() const {
    std::set<uint64_t> waited_in;
    std::vector<std::pair<const Party*, Series>> everybody;
    for (const Party& party : all_) {
      everybody.emplace_back(&party, Series());
      if (party.view == nullptr || party.view->is_closed()) continue;
      for (const Call& call : party.view->calls()) {
        if (Series().Has(call) && HasWaited(party, call)) waited_in.insert(call.sequence());
      }
    }
    // One kernel may carry a group of them, of which any may be the one that lacks a rank.
    std::optional<CollectiveStall> best;
    for (const uint64_t sequence : waited_in) {
      KeepMoreTelling(Judge(everybody, sequence), best);
    }
    if (best && (best->cause == Cause::kNeverCalled || best->cause == Cause::kAllInside)) {
      BlameEarlierMismatch(everybody, *best);
    }
    return best;
  }

  // After a rank has skipped a call, the next few may still have ended.
  static void BlameEarlierMismatch(Members members, CollectiveStall& stall) {
    constexpr uint64_t kLookBack = 8;
    const uint64_t stuck = stall.call->sequence();
    for (uint64_t earlier = stuck - std::min(stuck, kLookBack); earlier < stuck; ++earlier) {
      CollectiveStall mismatch;
      if (!FindMinority(members, earlier, mismatch)) continue;
      auto differed = [&](const Party& party) {
        return std::ranges::count(mismatch.odd, party.rank, &Party::rank) != 0;
      };
      if (!std::ranges::all_of(stall.odd, differed)) return;
      stall.cause = Cause::kMismatch;
      stall.odd = std::move(mismatch.odd);
      return;
    }
  }

  std::optional<CollectiveStall> InExchange(const Party& party) const {
    std::optional<CollectiveStall> best;
    if (party.view == nullptr || party.view->is_closed()) return best;
    for (const Call& call : party.view->calls()) {
      if (Series().Has(call) || call.peer() >= size_ || !HasWaited(party, call)) continue;
      const uint32_t answer = call.operation() == ROCPROFD_SEND ? ROCPROFD_RECV : ROCPROFD_SEND;
      const std::pair<const Party*, Series> both[] = {{&party, {call.operation(), call.peer()}},
                                                      {&all_[call.peer()], {answer, party.rank}}};
      std::optional<CollectiveStall> stall = Judge(both, call.sequence());
      // Both ends find the same, and the sender tells it.
      if (stall && stall->cause != Cause::kNeverCalled && stall->cause != Cause::kUnknownRanks &&
          call.operation() == ROCPROFD_RECV && HasCounterpartThatWaited(both[1], call.sequence())) {
        continue;
      }
      KeepMoreTelling(std::move(stall), best);
    }
    return best;
  }

  bool HasCounterpartThatWaited(const Members::value_type& other, uint64_t sequence) const {
    const Call* call = FindCall(*other.first->view, other.second, sequence);
    return call != nullptr && HasWaited(*other.first, *call);
  }

  static void KeepMoreTelling(std::optional<CollectiveStall> found,
                              std::optional<CollectiveStall>& best) {
    if (found && (!best || found->cause < best->cause)) best = std::move(found);
  }

  // If the calls differ, sets the stall's call to the most usual, and its odd ranks to the rest.
  static bool FindMinority(Members members, uint64_t sequence, CollectiveStall& stall) {
    std::vector<std::vector<Party>> sorts;
    for (const auto& [party, series] : members) {
      Party caller = *party;
      caller.call = party->view != nullptr ? FindCall(*party->view, series, sequence) : nullptr;
      if (caller.call == nullptr) continue;
      auto sort = std::ranges::find(sorts, SignatureOf(*caller.call),
                                    [](const auto& each) { return SignatureOf(*each[0].call); });
      (sort != sorts.end() ? *sort : sorts.emplace_back()).push_back(caller);
    }
    if (sorts.size() < 2) return false;
    std::ranges::stable_sort(sorts, std::greater(), &std::vector<Party>::size);
    stall.call = sorts[0][0].call;
    stall.odd.clear();
    for (const auto& sort : std::span(sorts).subspan(1)) {
      stall.odd.insert(stall.odd.end(), sort.begin(), sort.end());
    }
    return true;
  }

  std::optional<CollectiveStall> Judge(Members members, uint64_t sequence) const {
    CollectiveStall stall = NewStall();
    std::vector<Party> absent, behind, in_call, unknown;
    bool any_ended = false, is_certain = false;
    for (const auto& [member, series] : members) {
      Party party = *member;
      if (party.view == nullptr) {
        (HasToldAll(party) ? absent : unknown).push_back(party);
        continue;
      }
      party.call = FindCall(*party.view, series, sequence);
      if (party.call == nullptr) {
        party.call = LastCall(*party.view, series);
        const bool is_known =
            party.call != nullptr || series.operation == 0 || party.view->lists_every_peer();
        const bool is_past = party.call != nullptr && party.call->sequence() > sequence;
        any_ended |= is_past;
        if (!is_past) (is_known ? absent : unknown).push_back(party);
        continue;
      }
      const CallProgress progress = ProgressOf(party.status, *party.call);
      party.queue = progress.queue;
      any_ended |= progress.stage == CallProgress::kEnded;
      if (progress.stage == CallProgress::kInGroup) absent.push_back(party);
      if (progress.stage == CallProgress::kQueued) behind.push_back(party);
      if (progress.stage == CallProgress::kInCall) in_call.push_back(party);
      if (!progress.waits()) continue;
      is_certain |= progress.stage != CallProgress::kRunningOrEnded;
      stall.age_ns = std::max(stall.age_ns, progress.age_ns);
      if (stall.call == nullptr) stall.call = party.call;
      stall.waiting.push_back(party);
    }
    if (stall.call == nullptr) return std::nullopt;
    // A rank that has launched nothing holds up those whose kernels run.
    if (in_call.size() < stall.waiting.size())
      behind.insert(behind.end(), in_call.begin(), in_call.end());

    if (FindMinority(members, sequence, stall)) {
      stall.cause = Cause::kMismatch;
    } else if (!absent.empty()) {
      std::tie(stall.cause, stall.odd) = std::pair(Cause::kNeverCalled, absent);
    } else if (!behind.empty()) {
      std::tie(stall.cause, stall.odd) = std::pair(Cause::kBehind, behind);
    } else if (!unknown.empty()) {
      std::tie(stall.cause, stall.odd) = std::pair(Cause::kUnknownRanks, unknown);
    }
    std::erase_if(stall.waiting, [&](const Party& party) {
      return std::ranges::count(stall.odd, party.rank, &Party::rank) != 0;
    });
    // Where the read index leaves a doubt, only a reason why it cannot have ended decides.
    if (!is_certain && (any_ended || stall.cause > Cause::kBehind)) return std::nullopt;
    return stall;
  }

  const std::span<const ProcessStatus> job_;
  const uint64_t threshold_ns_;
  uint64_t id_ = 0;
  uint32_t size_ = 0;
  std::vector<Party> known_;
  std::vector<Party> all_;  // By rank.
};

// A process with several GPUs may wait on one while it holds others up on another.
using Waiter = std::pair<const v1::ProcessActivity*, uint32_t>;

Waiter WaiterOf(const Party& party) {
  return {party.status.activity, party.goes_by_job_rank ? 0 : party.rank};
}

// For each stall, those in which its odd ranks wait.
std::vector<std::set<size_t>> FindDependencies(const std::vector<CollectiveStall>& stalls) {
  std::map<Waiter, std::set<size_t>> waits_in;
  for (size_t i = 0; i < stalls.size(); ++i) {
    for (const Party& party : stalls[i].waiting) waits_in[WaiterOf(party)].insert(i);
  }
  std::vector<std::set<size_t>> dependencies(stalls.size());
  for (size_t i = 0; i < stalls.size(); ++i) {
    if (stalls[i].cause != Cause::kNeverCalled && stalls[i].cause != Cause::kBehind) continue;
    bool is_any_free = false;
    for (const Party& party : stalls[i].odd) {
      std::set<size_t> others = waits_in[WaiterOf(party)];
      others.erase(i);
      is_any_free |= others.empty();
      dependencies[i].merge(others);
    }
    // A rank that nothing holds up is a cause by itself.
    if (is_any_free) dependencies[i].clear();
  }
  return dependencies;
}

bool IsOnCycle(const std::vector<std::set<size_t>>& dependencies, size_t start) {
  std::vector<bool> reached(dependencies.size());
  for (std::vector<size_t> open{start}; !open.empty() && !reached[start];) {
    const size_t from = open.back();
    open.pop_back();
    for (const size_t to : dependencies[from]) {
      if (!reached[to]) open.push_back(to);
      reached[to] = true;
    }
  }
  return reached[start];
}

}  // namespace

std::string_view NameOf(Cause cause) {
  constexpr std::string_view kNames[] = {"ordering", "mismatch",      "never_called",
                                         "behind",   "unknown_ranks", "all_inside"};
  return kNames[static_cast<size_t>(cause)];
}

std::vector<CollectiveStall> FindCollectiveStalls(std::span<const ProcessStatus> job,
                                                  uint64_t threshold_ns) {
  std::map<uint64_t, Ranks> communicators;
  for (const ProcessStatus& status : job) {
    for (const v1::Communicator& view : status.activity->communicators().communicators()) {
      communicators.try_emplace(view.id(), job, threshold_ns).first->second.Add(status, view);
    }
  }
  std::vector<CollectiveStall> stalls;
  for (auto& [id, ranks] : communicators) ranks.FindStalls(stalls);

  const std::vector<std::set<size_t>> dependencies = FindDependencies(stalls);
  for (size_t i = 0; i < stalls.size(); ++i) {
    if (IsOnCycle(dependencies, i)) {
      stalls[i].cause = Cause::kOrdering;
    } else {
      stalls[i].is_consequence = !dependencies[i].empty();
    }
  }
  std::ranges::stable_sort(stalls, {}, [](const CollectiveStall& stall) {
    return std::tuple(stall.is_consequence, stall.cause, -std::ssize(stall.waiting));
  });
  return stalls;
}

}  // namespace rocprofd::activity

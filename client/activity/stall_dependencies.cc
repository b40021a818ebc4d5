#include "client/activity/stall_dependencies.h"

#include <map>
#include <set>
#include <utility>

namespace rocprofd::activity {
namespace {

using Cause = CollectiveStall::Cause;

// A process with several GPUs may wait on one while it holds others up on another.
using Waiter = std::pair<const v1::ProcessActivity*, uint32_t>;

Waiter WaiterOf(const Participant& participant) {
  return {participant.status.activity, participant.goes_by_job_rank ? 0 : participant.rank};
}

// Returns, for each stall, the indexes of the stalls in which its odd ranks wait.
std::vector<std::set<size_t>> FindDependencies(const std::vector<CollectiveStall>& stalls) {
  std::map<Waiter, std::set<size_t>> waits_in;
  for (size_t i = 0; i < stalls.size(); ++i) {
    for (const Participant& participant : stalls[i].waiting)
      waits_in[WaiterOf(participant)].insert(i);
  }
  std::vector<std::set<size_t>> dependencies(stalls.size());
  for (size_t i = 0; i < stalls.size(); ++i) {
    if (stalls[i].cause != Cause::kNeverCalled && stalls[i].cause != Cause::kBehind) continue;
    bool is_any_free = false;
    for (const Participant& participant : stalls[i].odd) {
      std::set<size_t> others = waits_in[WaiterOf(participant)];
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

void MarkCyclesAndConsequences(std::vector<CollectiveStall>& stalls) {
  const std::vector<std::set<size_t>> dependencies = FindDependencies(stalls);
  for (size_t i = 0; i < stalls.size(); ++i) {
    if (IsOnCycle(dependencies, i)) {
      stalls[i].cause = Cause::kOrdering;
    } else {
      stalls[i].is_consequence = !dependencies[i].empty();
    }
  }
}

}  // namespace rocprofd::activity

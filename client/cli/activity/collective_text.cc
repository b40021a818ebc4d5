#include "client/cli/activity/collective_text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/collective_terms.h"
#include "client/analysis/labels.h"

namespace rocprofd::cli {
namespace {

using activity::CollectiveStall;
using activity::Party;
using activity::State;
using Call = v1::CollectiveCall;
using Cause = CollectiveStall::Cause;

constexpr size_t kMaxStalls = 6;
constexpr size_t kMaxReasons = 4;
constexpr size_t kKernelWidth = 56;

uint32_t JobRankOf(const Party& party) {
  return party.status.activity != nullptr ? party.status.process().rank() : party.rank;
}

// "rank 3", "ranks 0-2, 5", or "rank 1 of the communicator" where the job's ranks will not do.
std::string NamesOf(std::span<const Party> parties) {
  const bool by_job = std::ranges::all_of(parties, &Party::goes_by_job_rank);
  std::vector<uint32_t> ranks;
  for (const Party& party : parties) ranks.push_back(by_job ? JobRankOf(party) : party.rank);
  std::ranges::sort(ranks);
  return fmt::format("rank{} {}{}", ranks.size() == 1 ? "" : "s", FormatRuns(ranks),
                     by_job ? "" : " of the communicator");
}

std::string Capitalized(std::string text) {
  text[0] = absl::ascii_toupper(text[0]);
  return text;
}

// "AllReduce #90112 (256 MB)". What differs from `other` is spelt out.
std::string Title(const Call& call, const Call* other = nullptr) {
  const uint32_t operation = call.operation();
  std::string details = FormatSize(call.bytes());
  if (other != nullptr && other->bytes() != call.bytes() && FormatSize(other->bytes()) == details) {
    details = Counted(call.bytes(), "byte");
  }
  if (other != nullptr && other->data_type() != call.data_type()) {
    details += fmt::format(" of {}", analysis::DataTypeName(call.data_type()));
  }
  if (other != nullptr && other->operation() == operation) {
    if (other->reduction() != call.reduction()) {
      details += fmt::format(", {}", analysis::ReductionName(call.reduction()));
    }
    if (analysis::HasRoot(operation) && other->peer() != call.peer()) {
      details += fmt::format(", root {}", call.peer());
    }
  }
  return fmt::format("{} #{} ({})", analysis::OperationName(operation), call.sequence(), details);
}

std::string WhyAbsent(const CollectiveStall& stall, const Party& party, bool is_plural) {
  if (party.view == nullptr) {
    return stall.call == nullptr ? "never joined it" : "never created the communicator";
  }
  if (party.view->is_closed()) return "destroyed or aborted the communicator instead";
  if (party.call != nullptr && party.call->sequence() == stall.call->sequence()) {
    return "called it, but never ended the group";
  }
  const uint32_t operation = stall.call->operation();
  const std::string what = operation == ROCPROFD_SEND   ? "its Recv"
                           : operation == ROCPROFD_RECV ? "its Send"
                                                        : "it";
  if (party.call == nullptr) return fmt::format("never called {}, nor any before it", what);
  return fmt::format("never called {}; {} last was #{}", what, is_plural ? "their" : "its",
                     party.call->sequence());
}

std::string WhyBehind(const Party& party, bool is_plural) {
  if (party.queue == nullptr) return "called it, but RCCL has launched no kernel for it";
  const bool is_blocked = party.queue->state() == v1::WatchedQueue::STATE_BLOCKED;
  return (is_plural ? "called it, but their kernels wait behind "
                    : "called it, but its kernel waits behind ") +
         (is_blocked ? "a barrier, for work on another stream"
          : party.queue->kernel().empty()
              ? "other work"
              : analysis::ShortName(party.queue->kernel(), kKernelWidth));
}

std::string WhyUnknown(const Party& party) {
  if (party.status.activity == nullptr) return "could not be found or asked";
  const State state = party.status.state;
  if (state == State::kDead) return "died";
  if (state == State::kFinished) return "exited";
  return state <= State::kSilent ? "cannot run, and did not answer" : "gave no word of RCCL";
}

// What follows the names of some odd ranks.
std::string Reason(const CollectiveStall& stall, const Party& party, bool is_plural) {
  if (stall.cause == Cause::kUnknownRanks) return WhyUnknown(party);
  if (stall.cause == Cause::kMismatch) {
    // It may be an earlier call that differed, and ended all the same.
    const Call* usual = party.call->sequence() == stall.call->sequence() ? stall.call : nullptr;
    return "called " + Title(*party.call, usual) +
           (usual != nullptr ? " instead" : ", unlike the others");
  }
  const bool has_called = party.call != nullptr && stall.call != nullptr &&
                          party.call->sequence() == stall.call->sequence() &&
                          party.call->stage() != Call::STAGE_IN_GROUP;
  return has_called ? WhyBehind(party, is_plural) : WhyAbsent(stall, party, is_plural);
}

std::string Reasons(const CollectiveStall& stall) {
  std::vector<std::pair<std::string, std::vector<Party>>> alike;
  for (const Party& party : stall.odd) {
    const std::string reason = Reason(stall, party, /*is_plural=*/false);
    auto known = std::ranges::find(alike, reason, [](const auto& each) { return each.first; });
    if (known == alike.end()) known = alike.insert(known, {reason, {}});
    known->second.push_back(party);
  }
  std::string text;
  for (const auto& [reason, parties] :
       std::span(alike).first(std::min(alike.size(), kMaxReasons))) {
    text += fmt::format(" {} {}.", Capitalized(NamesOf(parties)),
                        Reason(stall, parties[0], parties.size() > 1));
  }
  return alike.size() > kMaxReasons ? text + " --json has the rest." : text;
}

std::string WhyNoneIsOdd(const CollectiveStall& stall) {
  if (stall.call == nullptr) return stall.ranks == 0 ? " A rank of its parent may be missing." : "";
  if (stall.call->stage() == Call::STAGE_IN_CALL) {
    return " RCCL has launched no kernel for it, as when it cannot connect its ranks.";
  }
  return " All its kernels run and none ends, so suspect a link, the network or a GPU.";
}

std::string Sentences(const CollectiveStall& stall, bool names_communicator) {
  const size_t count = stall.waiting.size();
  const std::string who = count == 1             ? Capitalized(NamesOf(stall.waiting)) + " is"
                          : count == stall.ranks ? fmt::format("All {} ranks are", count)
                                                 : fmt::format("{} ranks are", count);
  const std::string communicator = fmt::format("communicator {:04x}", stall.communicator >> 48);
  std::string what = "creating " + communicator;
  if (stall.call != nullptr) {
    const Call* other = stall.cause == Cause::kMismatch ? stall.odd[0].call : nullptr;
    what = "in " + Title(*stall.call, other) + (names_communicator ? " on " + communicator : "");
  }
  std::string why = stall.odd.empty() ? WhyNoneIsOdd(stall) : Reasons(stall);
  if (stall.odd.empty() && stall.call != nullptr &&
      analysis::IsPointToPoint(stall.call->operation())) {
    return fmt::format("{} are {} and its counterpart for {}.{}",
                       Capitalized(NamesOf(stall.waiting)), what, FormatDuration(stall.age_ns),
                       why);
  }
  return fmt::format("{} {} for {}.{}", who, what, FormatDuration(stall.age_ns), why);
}

Json CallJson(const Call* call) {
  if (call == nullptr) return {};
  const uint32_t operation = call->operation();
  return {{"operation", analysis::OperationName(operation)},
          {"sequence", call->sequence()},
          {"bytes", call->bytes()},
          {"data_type", analysis::DataTypeName(call->data_type())},
          {"peer", IfKnown(!analysis::WaitsForAll(operation), call->peer())}};
}

Json PartyJson(const Party& party) {
  Json json = {{"rank", IfKnown(party.goes_by_job_rank, JobRankOf(party))},
               {"communicator_rank", party.rank},
               {"call", CallJson(party.call)}};
  if (party.status.activity == nullptr) return json;
  json["host"] = ValidUtf8(party.status.node->Name());
  json["pid"] = party.status.process().pid();
  return json;
}

}  // namespace

std::vector<std::string> DescribeStalls(std::span<const CollectiveStall> stalls) {
  std::vector<std::string> lines;
  if (!stalls.empty() && stalls[0].cause == Cause::kOrdering) {
    lines.emplace_back(
        "These operations wait for each other, since ranks call them in different orders:");
  }
  const bool are_apart = std::ranges::any_of(stalls, [&](const CollectiveStall& stall) {
    return stall.communicator != stalls[0].communicator;
  });
  for (const CollectiveStall& stall : stalls.first(std::min(stalls.size(), kMaxStalls))) {
    lines.push_back((stall.is_consequence ? "As a result: " : "") + Sentences(stall, are_apart));
  }
  if (stalls.size() > kMaxStalls) {
    lines.push_back(
        fmt::format("--json lists {} too.", Counted(stalls.size() - kMaxStalls, "more operation")));
  }
  return lines;
}

Json StallJson(const CollectiveStall& stall) {
  return {{"cause", NameOf(stall.cause)},
          {"is_consequence", stall.is_consequence},
          {"communicator", fmt::format("{:016x}", stall.communicator)},
          {"ranks", stall.ranks},
          {"call", CallJson(stall.call)},
          {"age_ns", stall.age_ns},
          {"waiting", ListOf(stall.waiting, PartyJson)},
          {"odd", ListOf(stall.odd, PartyJson)}};
}

}  // namespace rocprofd::cli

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
using activity::Participant;
using activity::State;
using Call = v1::CollectiveCall;
using Cause = CollectiveStall::Cause;

constexpr size_t kMaxStalls = 6;
constexpr size_t kMaxReasons = 4;
constexpr size_t kKernelWidth = 56;

// Returns "rank 3" or "ranks 0-2, 5". Where ranks in the job would be ambiguous, it returns "rank 1
// of the communicator".
std::string NamesOf(std::span<const Participant> participants) {
  const bool by_job = std::ranges::all_of(participants, &Participant::goes_by_job_rank);
  std::vector<uint32_t> ranks;
  for (const Participant& participant : participants)
    ranks.push_back(by_job ? participant.JobRank() : participant.rank);
  std::ranges::sort(ranks);
  return fmt::format("rank{} {}{}", ranks.size() == 1 ? "" : "s", FormatRuns(ranks),
                     by_job ? "" : " of the communicator");
}

std::string Capitalized(std::string text) {
  text[0] = absl::ascii_toupper(text[0]);
  return text;
}

// Returns a title such as "AllReduce #90112 (256 MB)", with whatever differs from `other`.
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

std::string WhyAbsent(const CollectiveStall& stall, const Participant& participant,
                      bool is_plural) {
  if (participant.view == nullptr) {
    return stall.call == nullptr ? "never joined it" : "never created the communicator";
  }
  if (participant.view->is_closed()) return "destroyed or aborted the communicator instead";
  if (participant.call != nullptr && participant.call->sequence() == stall.call->sequence()) {
    return "called it, but never ended the group";
  }
  const uint32_t operation = stall.call->operation();
  const std::string what = operation == ROCPROFD_SEND   ? "its Recv"
                           : operation == ROCPROFD_RECV ? "its Send"
                                                        : "it";
  if (participant.call == nullptr) return fmt::format("never called {}, nor any before it", what);
  return fmt::format("never called {}; {} last was #{}", what, is_plural ? "their" : "its",
                     participant.call->sequence());
}

std::string WhyBehind(const Participant& participant, bool is_plural) {
  if (participant.queue == nullptr) return "called it, but RCCL has launched no kernel for it";
  const bool is_blocked = participant.queue->state() == v1::WatchedQueue::STATE_BLOCKED;
  return (is_plural ? "called it, but their kernels wait behind "
                    : "called it, but its kernel waits behind ") +
         (is_blocked ? "a barrier, for work on another stream"
          : participant.queue->kernel().empty()
              ? "other work"
              : analysis::ShortName(participant.queue->kernel(), kKernelWidth));
}

std::string WhyUnknown(const Participant& participant) {
  if (participant.status.activity == nullptr) return "could not be found or asked";
  const State state = participant.status.state;
  if (state == State::kDead) return "died";
  if (state == State::kFinished) return "exited";
  return state <= State::kSilent ? "cannot run, and did not answer" : "gave no word of RCCL";
}

// Returns the part of a sentence that follows the names of some odd ranks.
std::string Reason(const CollectiveStall& stall, const Participant& participant, bool is_plural) {
  if (stall.cause == Cause::kUnknownRanks) return WhyUnknown(participant);
  if (stall.cause == Cause::kMismatch) {
    // It may be an earlier call that differed, and ended all the same.
    const Call* usual =
        participant.call->sequence() == stall.call->sequence() ? stall.call : nullptr;
    return "called " + Title(*participant.call, usual) +
           (usual != nullptr ? " instead" : ", unlike the others");
  }
  const bool has_called = participant.call != nullptr && stall.call != nullptr &&
                          participant.call->sequence() == stall.call->sequence() &&
                          participant.call->stage() != Call::STAGE_IN_GROUP;
  return has_called ? WhyBehind(participant, is_plural) : WhyAbsent(stall, participant, is_plural);
}

std::string Reasons(const CollectiveStall& stall) {
  std::vector<std::pair<std::string, std::vector<Participant>>> alike;
  for (const Participant& participant : stall.odd) {
    const std::string reason = Reason(stall, participant, /*is_plural=*/false);
    auto known = std::ranges::find(alike, reason, [](const auto& each) { return each.first; });
    if (known == alike.end()) known = alike.insert(known, {reason, {}});
    known->second.push_back(participant);
  }
  std::string text;
  for (const auto& [reason, participants] :
       std::span(alike).first(std::min(alike.size(), kMaxReasons))) {
    text += fmt::format(" {} {}.", Capitalized(NamesOf(participants)),
                        Reason(stall, participants[0], participants.size() > 1));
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

}  // namespace rocprofd::cli

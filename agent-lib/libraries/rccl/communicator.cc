#include "agent-lib/libraries/rccl/communicator.h"

#include <algorithm>

namespace rocprofd::agent {
namespace {

constexpr uint64_t kCollectives = 0;
// The read index may have passed a kernel that still runs, and the barriers that follow it.
constexpr uint64_t kReadIndexLead = 4;
// A peer may still be in a call that has ended here.
constexpr size_t kEndedKept = 8;
constexpr size_t kMaxKept = 4096;
constexpr size_t kUnendedShown = 24;

uint64_t SequenceKey(const abi::CollectiveCall& call) {
  if (call.operation != ROCPROFD_SEND && call.operation != ROCPROFD_RECV) return kCollectives;
  return uint64_t{call.operation} << 32 | call.peer;
}

bool HasEnded(const abi::CollectiveCall& call, const ReadIndices& read_indices) {
  const auto queue = read_indices.find({call.gpu_id, call.queue_id});
  return call.stage != abi::CollectiveStage::kLaunched || queue == read_indices.end() ||
         call.packet_index + kReadIndexLead < queue->second;
}

// Returns false if there is no room.
bool AddOnce(const abi::CollectiveCall& call, abi::CommunicatorState& state) {
  for (const abi::CollectiveCall& listed : std::span(state.calls, state.call_count)) {
    if (listed.sequence == call.sequence && SequenceKey(listed) == SequenceKey(call)) return true;
  }
  if (state.call_count == std::size(state.calls)) return false;
  state.calls[state.call_count++] = call;
  return true;
}

}  // namespace

void Communicator::Number(abi::CollectiveCall& call) {
  call.sequence = ++sequences_[SequenceKey(call)].count;
  used_ns = call.called_ns;
  is_being_created = false;
}

void Communicator::Unnumber(abi::CollectiveCall& call) {
  uint64_t& count = sequences_[SequenceKey(call)].count;
  if (count == std::exchange(call.sequence, 0)) --count;
}

void Communicator::Remember(const abi::CollectiveCall& call, const ReadIndices& read_indices) {
  sequences_[SequenceKey(call)].last_remembered = call;
  recent_.push_back(call);
  while (recent_.size() > kEndedKept && HasEnded(recent_[kEndedKept], read_indices) &&
         HasEnded(recent_.front(), read_indices)) {
    recent_.pop_front();
  }
  // A host that is this far ahead of its GPU is held up by one of the oldest calls, so those are
  // kept.
  if (recent_.size() > kMaxKept) recent_.erase(recent_.begin() + kEndedKept + kUnendedShown);
}

abi::CommunicatorState Communicator::Describe(std::span<const abi::CollectiveCall> unlaunched,
                                              const ReadIndices& read_indices) const {
  abi::CommunicatorState state{.id = id,
                               .created_ns = created_ns,
                               .rank = rank,
                               .ranks = ranks,
                               .is_being_created = is_being_created,
                               .is_closed = is_closed};
  const auto first_unended = std::ranges::find_if_not(
      recent_, [&](const abi::CollectiveCall& call) { return HasEnded(call, read_indices); });
  const size_t ended_shown = std::min<size_t>(kEndedKept, first_unended - recent_.begin());
  for (auto call = first_unended - ended_shown; call != recent_.end(); ++call) {
    if (state.call_count == ended_shown + kUnendedShown) break;
    if (call < first_unended || !HasEnded(*call, read_indices)) AddOnce(*call, state);
  }
  for (const auto& call : unlaunched.first(std::min(unlaunched.size(), kUnendedShown))) {
    AddOnce(call, state);
  }

  state.lists_every_peer = true;
  for (const auto& [key, sequence] : sequences_) {
    if (key == kCollectives) state.collectives = sequence.count;
    const abi::CollectiveCall* last = &sequence.last_remembered;
    for (const abi::CollectiveCall& call : unlaunched) {
      if (SequenceKey(call) == key) last = &call;
    }
    if (last->sequence != 0 && !AddOnce(*last, state)) state.lists_every_peer = false;
  }
  std::ranges::sort(std::span(state.calls, state.call_count), {}, &abi::CollectiveCall::called_ns);
  state.header.size =
      offsetof(abi::CommunicatorState, calls) + state.call_count * sizeof *state.calls;
  return state;
}

}  // namespace rocprofd::agent

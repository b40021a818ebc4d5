#include "client/activity/call_progress.h"

#include <algorithm>

#include "client/analysis/kernel_family.h"

namespace rocprofd::activity {
namespace {

using Stage = CallProgress::Stage;

// Behind another tool's intercept queue, packets have other indices than the agent saw. Only a
// process's latest launch on that queue can then be placed, and only by the kernel's name.
Stage StageInInterceptedQueue(const ProcessStatus& status, const v1::CollectiveCall& call,
                              const v1::WatchedQueue& queue) {
  if (queue.state() == v1::WatchedQueue::STATE_EMPTY) return Stage::kEnded;
  for (const v1::Communicator& communicator : status.activity->communicators().communicators()) {
    for (const v1::CollectiveCall& other : communicator.calls()) {
      if (other.gpu_id() == call.gpu_id() && other.queue_id() == call.queue_id() &&
          other.packet_index() > call.packet_index()) {
        return Stage::kUnknown;
      }
    }
  }
  return analysis::IsCollective(queue.kernel()) ? Stage::kRunning : Stage::kUnknown;
}

Stage StageInQueue(const v1::CollectiveCall& call, const v1::WatchedQueue& queue) {
  const uint64_t index = call.packet_index();
  if (index > queue.position()) return Stage::kQueued;
  if (index == queue.position()) return Stage::kRunning;
  if (queue.certainty() != v1::CERTAINTY_NEAR) return Stage::kEnded;
  const bool is_last_passed = std::ranges::none_of(queue.packets(), [&](const v1::Packet& packet) {
    return packet.type() == v1::Packet::TYPE_DISPATCH && packet.index() > index &&
           packet.index() < queue.position();
  });
  const bool is_shown = std::ranges::count(queue.packets(), index, &v1::Packet::index) != 0;
  return is_shown && is_last_passed ? Stage::kRunningOrEnded : Stage::kEnded;
}

}  // namespace

CallProgress ProgressOf(const ProcessStatus& status, const v1::CollectiveCall& call) {
  const uint64_t age_ns = status.AgeOf(call.called_ns());
  if (call.stage() == v1::CollectiveCall::STAGE_IN_GROUP) return {Stage::kInGroup, age_ns};
  if (call.stage() == v1::CollectiveCall::STAGE_IN_CALL) return {Stage::kInCall, age_ns};
  if (call.stage() != v1::CollectiveCall::STAGE_LAUNCHED) return {};
  for (const v1::WatchedQueue& queue : status.activity->watch().queues()) {
    if (queue.gpu_id() != call.gpu_id() || queue.queue_id() != call.queue_id()) continue;
    return {queue.is_intercepted() ? StageInInterceptedQueue(status, call, queue)
                                   : StageInQueue(call, queue),
            std::min(age_ns, status.AgeOf(queue.since_ns())), &queue};
  }
  // The call's queue has been destroyed, unless the process could not list all its queues.
  const bool shows_all =
      status.activity->has_watch() && status.activity->watch().missed_queues() == 0;
  return {shows_all ? Stage::kEnded : Stage::kUnknown};
}

}  // namespace rocprofd::activity

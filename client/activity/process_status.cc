#include "client/activity/process_status.h"

#include <algorithm>

namespace rocprofd::activity {
namespace {

using Process = v1::ProcessActivity;

// A running kernel comes before a barrier, which may be waiting for just that kernel.
const v1::QueueActivity* QueueToBlame(const v1::Work& work) {
  const auto running = std::ranges::find(work.queues(), false, &v1::QueueActivity::blocked);
  if (running != work.queues().end()) return &*running;
  return work.queues().empty() ? nullptr : &work.queues(0);
}

// When it last began or ended something; 0 if it has not been seen to.
uint64_t LastMoveNs(const v1::Work& work) {
  uint64_t last_ns = std::max(work.last_end_ns(), work.oldest_copy_ns());
  for (const v1::QueueActivity& queue : work.queues())
    last_ns = std::max(last_ns, queue.since_ns());
  return last_ns;
}

std::optional<State> HeldState(Process::State state) {
  if (state == Process::STATE_STOPPED) return State::kStopped;
  if (state == Process::STATE_TRACED) return State::kTraced;
  if (state == Process::STATE_FROZEN) return State::kFrozen;
  return std::nullopt;
}

bool EndedWell(const v1::Ending& ending) {
  return ending.exec() || (ending.has_exit_status() && ending.exit_status() == 0);
}

// For a process whose agent has answered, and whose work has stood still.
void FindStall(ProcessStatus& status) {
  const v1::Work& work = status.work();
  if (status.queue != nullptr && !status.queue->blocked()) {
    status.state = State::kInKernel;
    status.since_ns = status.queue->since_ns();
  } else if (work.copies_in_flight() != 0) {
    status.state = State::kInCopy;
    status.since_ns = work.oldest_copy_ns();
  } else if (status.queue != nullptr) {
    status.state = State::kBlocked;
    status.since_ns = status.queue->since_ns();
  } else {
    const bool knows_all = work.traced_from_start() || work.last_end_ns() != 0;
    status.state = knows_all ? State::kIdle : State::kQuiet;
  }
}

}  // namespace

std::string NodeAnswer::Name() const {
  return host.empty() && activity.ok() ? activity->node().hostname() : host;
}

std::string_view NameOf(State state) {
  constexpr std::string_view kNames[] = {"dead",         "stopped",   "traced",   "frozen",
                                         "silent",       "blocked",   "idle",     "quiet",
                                         "in_copy",      "in_kernel", "finished", "missing",
                                         "not_recorded", "unseen",    "working",  "bystander"};
  static_assert(std::size(kNames) == static_cast<size_t>(State::kBystander) + 1);
  return kNames[static_cast<size_t>(state)];
}

bool IsStalled(State state) { return state > State::kDead && state <= State::kInKernel; }

bool IsTimed(State state) { return state >= State::kBlocked && state <= State::kInKernel; }

uint64_t ProcessStatus::AgeOf(uint64_t time_ns) const {
  const uint64_t now_ns = node->activity->node().clock().boottime_ns();
  return now_ns - std::min(now_ns, time_ns);
}

std::optional<uint32_t> ProcessStatus::Gpu() const {
  const v1::Node& machine = node->activity->node();
  if (queue != nullptr) return GpuIndex(machine, queue->gpu_id());
  if (work().has_last_kernel()) return GpuIndex(machine, work().last_kernel().gpu_id());
  if (activity->holdings_size() == 1) return GpuIndex(machine, activity->holdings(0).gpu_id());
  return process().gpu_ids_size() == 1 ? GpuIndex(machine, process().gpu_ids(0)) : std::nullopt;
}

std::string_view ProcessStatus::Marker() const {
  if (work().open_markers().empty()) return {};
  return work().open_markers().rbegin()->text();
}

ProcessStatus Assess(const NodeAnswer& node, const Process& process, uint64_t threshold_ns) {
  const v1::Work& work = process.work();
  const uint64_t moved_ns = LastMoveNs(work);
  ProcessStatus status{.node = &node,
                       .activity = &process,
                       .since_ns = std::max(moved_ns, work.traced_since_ns()),
                       .queue = QueueToBlame(work)};
  const bool is_recent = status.AgeOf(status.since_ns) < threshold_ns;
  const bool may_have_worked =
      !work.traced_from_start() || process.process().untraced_queues() != 0;
  if (process.state() == Process::STATE_ENDED) {
    status.state = EndedWell(process.ending()) ? State::kFinished : State::kDead;
    status.since_ns = process.ending().time_ns();
  } else if (!process.has_work()) {
    status.state = State::kNotRecorded;
  } else if (const std::optional<State> held = HeldState(process.state())) {
    status.state = *held;
  } else if (!work.unseen().empty()) {
    // Only a kernel or a copy that stands still proves anything. Even a barrier may be waiting for
    // work that goes on unseen.
    if (!is_recent && process.state() == Process::STATE_ANSWERED) FindStall(status);
    if (status.state != State::kInKernel && status.state != State::kInCopy) {
      status.state = State::kUnseen;
    }
  } else if (moved_ns == 0 && !may_have_worked && !process.process().has_rank()) {
    status.state = State::kBystander;
  } else if (is_recent) {
    status.state =
        moved_ns != 0 || work.traced_from_start() ? State::kWorking : State::kNotRecorded;
  } else if (process.state() != Process::STATE_ANSWERED) {
    status.state = State::kSilent;
  } else {
    FindStall(status);
  }
  return status;
}

std::optional<uint32_t> GpuIndex(const v1::Node& node, uint32_t gpu_id) {
  const auto gpu = std::ranges::find(node.gpus(), gpu_id, &v1::Gpu::gpu_id);
  return gpu != node.gpus().end() ? std::optional(gpu->index()) : std::nullopt;
}

}  // namespace rocprofd::activity

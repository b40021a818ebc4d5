#include "client/activity/process_status.h"

#include <algorithm>

#include "base/units.h"
#include "client/analysis/kernel_family.h"

namespace rocprofd::activity {
namespace {

using Process = v1::ProcessActivity;

// Two looks at a queue may be this far apart, however short the threshold is.
constexpr uint64_t kMaxLookPeriodNs = 2 * kSecond;
constexpr uint64_t kMinCheckpointBytesPerSecond = kMB;

// A running kernel comes before a barrier, which may be waiting for just that kernel.
const v1::QueueActivity* QueueToBlame(const v1::Work& work) {
  const auto running = std::ranges::find(work.queues(), false, &v1::QueueActivity::blocked);
  if (running != work.queues().end()) return &*running;
  return work.queues().empty() ? nullptr : &work.queues(0);
}

std::optional<State> SuspendedState(Process::State state) {
  if (state == Process::STATE_STOPPED) return State::kStopped;
  if (state == Process::STATE_TRACED) return State::kTraced;
  if (state == Process::STATE_FROZEN) return State::kFrozen;
  return std::nullopt;
}

bool EndedWell(const v1::Ending& ending) {
  return ending.exec() || (ending.has_exit_status() && ending.exit_status() == 0);
}

// Sets the state of one process, with its time and its queue.
class StateClassifier {
 public:
  StateClassifier(ProcessStatus& status, uint64_t threshold_ns)
      : status_(status),
        process_(*status.activity),
        known_(*status.known),
        threshold_ns_(threshold_ns) {}

  void Classify() {
    status_.queue = QueueToBlame(known_.work);
    status_.since_ns =
        std::max(known_.still_since_ns,
                 known_.uses_watch ? process_.started_ns() : known_.work.traced_since_ns());
    if (process_.state() == Process::STATE_ENDED) {
      status_.state = EndedWell(process_.ending()) ? State::kFinished : State::kDead;
      status_.since_ns = process_.ending().time_ns();
    } else if (const std::optional<State> suspended = SuspendedState(process_.state())) {
      status_.state = *suspended;
    } else if (status_.depth() == Depth::kNone) {
      const bool is_silent = process_.state() == Process::STATE_SILENT;
      status_.state = is_silent ? State::kSilent : State::kNotRecorded;
    } else if (!FindStuckKernel()) {
      HasUnseenWork() ? ClassifyPartlySeenWork() : ClassifyFullySeenWork();
    }
  }

 private:
  enum class Motion { kMoving, kUndecided, kStill };

  Motion MotionOf(uint64_t still_since_ns, uint64_t moved_after_ns) const {
    if (status_.AgeOf(still_since_ns) >= threshold_ns_) return Motion::kStill;
    const bool has_moved = moved_after_ns != 0 && status_.AgeOf(moved_after_ns) <
                                                      std::max(threshold_ns_, kMaxLookPeriodNs);
    return has_moved ? Motion::kMoving : Motion::kUndecided;
  }
  Motion MotionOf(const v1::QueueActivity& queue) const {
    const v1::WatchedQueue* source = known_.SourceOf(queue);
    return MotionOf(queue.since_ns(), source ? source->moved_after_ns() : queue.since_ns());
  }

  // Whether the work that is in flight is up to date. A GPU carries on while its process does not
  // answer, so traced dispatches may have ended unreported.
  bool IsCurrent() const {
    return process_.state() == Process::STATE_ANSWERED || !process_.has_work();
  }
  bool HasUnseenWork() const {
    return !known_.work.unseen().empty() ||
           (known_.uses_watch && process_.watch().missed_queues() != 0);
  }

  // A kernel counts as stuck even if other queues move, as they do for a logger's copies.
  bool FindStuckKernel() {
    if (!IsCurrent()) return false;
    for (const v1::QueueActivity& queue : known_.work.queues()) {
      if (queue.blocked() || MotionOf(queue) == Motion::kMoving || IsPersistent(queue)) continue;
      status_.state = State::kInKernel;
      status_.is_undecided = MotionOf(queue) == Motion::kUndecided;
      status_.queue = &queue;
      status_.since_ns = queue.since_ns();
      return true;
    }
    return false;
  }

  // A kernel may be meant to stay, if it is no collective, nothing waits behind it, and the process
  // goes on computing beside it.
  bool IsPersistent(const v1::QueueActivity& queue) const {
    if (queue.in_flight() > 1 || analysis::IsCollective(queue.kernel()) ||
        analysis::IsCollective(status_.KernelBefore(queue))) {
      return false;
    }
    // A monitor is told no names, and the runtime's own copy kernels have only an address.
    auto computes = [](const std::string& kernel) {
      return !kernel.empty() && !kernel.starts_with("(kernel at ") &&
             analysis::FamilyOf(kernel) != analysis::Family::kCopy;
    };
    const v1::EndedKernel& last = known_.work.last_kernel();
    bool goes_on = computes(last.name()) && status_.AgeOf(last.end_ns()) < threshold_ns_;
    for (const v1::WatchedQueue& watched : process_.watch().queues()) {
      if (watched.queue_id() == queue.queue_id()) {
        if (watched.write_index() > watched.position() + 1) return false;
      } else if (MotionOf(watched.since_ns(), watched.moved_after_ns()) == Motion::kMoving) {
        goes_on |= std::ranges::any_of(watched.packets(), computes, &v1::Packet::kernel);
      }
    }
    return goes_on;
  }

  // Only a kernel or a copy that stands still proves anything. Even a barrier may be waiting for
  // work that goes on unseen.
  void ClassifyPartlySeenWork() {
    if (status_.TimeInState() >= threshold_ns_ && IsCurrent()) ClassifyStall();
    if (status_.state != State::kInKernel && status_.state != State::kInCopy)
      status_.state = State::kUnseen;
  }

  void ClassifyFullySeenWork() {
    const bool knows_the_past = known_.work.traced_from_start() || known_.uses_watch;
    const bool may_have_worked =
        known_.has_used_gpu || !knows_the_past || process_.process().untraced_queues() != 0;
    const uint64_t moved_after_ns =
        known_.uses_watch && known_.has_used_gpu ? known_.moved_after_ns : status_.since_ns;
    const Motion motion = MotionOf(status_.since_ns, moved_after_ns);
    if (!may_have_worked && !process_.process().has_rank()) {
      status_.state = State::kBystander;
    } else if (motion == Motion::kMoving) {
      status_.state = known_.has_used_gpu || knows_the_past ? State::kWorking : State::kNotRecorded;
    } else if (!IsCurrent()) {
      status_.state = State::kSilent;
    } else {
      status_.is_undecided = motion == Motion::kUndecided;
      ClassifyStall();
      if (status_.state == State::kIdle && !knows_the_past && !known_.has_used_gpu)
        status_.state = State::kQuiet;
    }
  }

  // Chooses the state of a process whose work has all stood still.
  void ClassifyStall() {
    const v1::QueueActivity* queue = status_.queue;
    if (queue != nullptr && !queue->blocked()) {
      status_.state = State::kInKernel;
      status_.since_ns = queue->since_ns();
    } else if (known_.work.copies_in_flight() != 0) {
      status_.state = State::kInCopy;
      status_.since_ns = known_.work.oldest_copy_ns();
    } else if (queue != nullptr) {
      status_.state = State::kBlocked;
      if (!status_.is_undecided) status_.since_ns = queue->since_ns();
    } else {
      status_.state = State::kIdle;
    }
  }

  ProcessStatus& status_;
  const Process& process_;
  const KnownWork& known_;
  const uint64_t threshold_ns_;
};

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

bool IsTimed(State state) { return state >= State::kBlocked && state <= State::kInKernel; }

bool ProcessStatus::IsStalled() const {
  if (is_undecided || (state == State::kIdle && work().open_markers().empty())) return false;
  return state > State::kDead && state <= State::kInKernel;
}

bool ProcessStatus::IsWriting() const {
  return activity->host().written_bytes_per_second() >= kMinCheckpointBytesPerSecond;
}

v1::Certainty ProcessStatus::CertaintyOf(const v1::QueueActivity& work_queue) const {
  const v1::WatchedQueue* source = known->SourceOf(work_queue);
  return source != nullptr ? source->certainty() : v1::CERTAINTY_CERTAIN;
}

std::string_view ProcessStatus::KernelBefore(const v1::QueueActivity& work_queue) const {
  const v1::WatchedQueue* source = known->SourceOf(work_queue);
  return source != nullptr ? std::string_view(source->kernel_before()) : "";
}

uint64_t ProcessStatus::AgeOf(uint64_t time_ns) const {
  const uint64_t now_ns = node->activity->node().clock().boottime_ns();
  return now_ns - std::min(now_ns, time_ns);
}

std::optional<uint32_t> ProcessStatus::Gpu() const {
  const v1::Node& machine = node->activity->node();
  if (queue != nullptr) return GpuIndex(machine, queue->gpu_id());
  if (work().has_last_kernel()) return GpuIndex(machine, work().last_kernel().gpu_id());
  const v1::WatchedQueue* last_used = nullptr;
  for (const v1::WatchedQueue& watched : activity->watch().queues()) {
    if (watched.write_index() != 0 && (!last_used || watched.since_ns() > last_used->since_ns()))
      last_used = &watched;
  }
  if (last_used != nullptr) return GpuIndex(machine, last_used->gpu_id());
  if (activity->holdings_size() == 1) return GpuIndex(machine, activity->holdings(0).gpu_id());
  return process().gpu_ids_size() == 1 ? GpuIndex(machine, process().gpu_ids(0)) : std::nullopt;
}

std::string_view ProcessStatus::Marker() const {
  if (work().open_markers().empty()) return {};
  return work().open_markers().rbegin()->text();
}

ProcessStatus Assess(const NodeAnswer& node, const Process& process, uint64_t threshold_ns) {
  ProcessStatus status{&node, &process, std::make_shared<KnownWork>(process)};
  StateClassifier(status, threshold_ns).Classify();
  return status;
}

std::optional<uint32_t> GpuIndex(const v1::Node& node, uint32_t gpu_id) {
  const auto gpu = std::ranges::find(node.gpus(), gpu_id, &v1::Gpu::gpu_id);
  return gpu != node.gpus().end() ? std::optional(gpu->index()) : std::nullopt;
}

}  // namespace rocprofd::activity

// What one process is doing, as far as its daemon can tell.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "client/activity/known_work.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::activity {

// One daemon's answer.
struct NodeAnswer {
  std::string host;  // As the user or Slurm named it, or empty.
  absl::StatusOr<v1::Activity> activity;

  std::string Name() const;
};

// Roughly from causes to victims. The order matters: states are compared and sorted by it.
enum class State {
  kDead,
  kStopped,
  kTraced,   // By a debugger.
  kFrozen,   // By a cgroup.
  kSilent,   // Its agent does not answer, and the kernel does not say why.
  kBlocked,  // At a barrier.
  kIdle,     // Nothing is in flight.
  kQuiet,    // It has started nothing since tracing began, and what it began before is unknown.
  kInCopy,
  kInKernel,
  kFinished,
  kMissing,  // For a rank that has no process.
  kNotRecorded,
  kUnseen,  // It may have work that its agent cannot follow, and what is seen is not stuck.
  kWorking,
  kBystander,  // It has no rank, and has never given a GPU anything to do.
};

// For JSON and `top`: "in_kernel".
std::string_view NameOf(State state);
// Whether `since_ns` is when a process came into this state.
bool IsTimed(State state);

// It points into the answer that it was made from.
struct ProcessStatus {
  const NodeAnswer* node;
  const v1::ProcessActivity* activity;
  std::shared_ptr<const KnownWork> known;
  State state = State::kWorking;
  // It has been in that state for as long as it has been watched, but that is under the threshold.
  bool is_undecided = false;
  // The job's trouble is thought to lie with it, so its threads are shown.
  bool is_odd = false;
  uint64_t since_ns = 0;  // 0 if unknown.
  // The queue that it waits for, or has waited longest for.
  const v1::QueueActivity* queue = nullptr;

  const v1::Process& process() const { return activity->process(); }
  const v1::Work& work() const { return known->work; }
  Depth depth() const { return DepthOf(*activity); }
  // Whether it is stuck by itself. One that is idle outside any range may just have nothing to do.
  bool IsStalled() const;
  bool MayBeStuck() const { return is_undecided && state != State::kIdle; }
  // As fast as a program writes a checkpoint, and no log.
  bool IsWriting() const;
  v1::Certainty CertaintyOf(const v1::QueueActivity& of) const;
  // The kernel that may run instead of the one that is named, or empty.
  std::string_view KernelBefore(const v1::QueueActivity& of) const;
  uint64_t AgeOf(uint64_t time_ns) const;
  // The node's index of the GPU that it used last.
  std::optional<uint32_t> Gpu() const;
  // Its innermost open range, or empty.
  std::string_view Marker() const;
};

// A process is working unless a kernel of its own, or else all of its work, has stood still for
// `threshold_ns`.
ProcessStatus Assess(const NodeAnswer& node, const v1::ProcessActivity& process,
                     uint64_t threshold_ns);

std::optional<uint32_t> GpuIndex(const v1::Node& node, uint32_t gpu_id);

}  // namespace rocprofd::activity

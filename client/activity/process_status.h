// Tells what one process is doing from its daemon's answer. `hang` and `top` both build on it.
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
  std::string host;  // The name that the user or Slurm gave the host, or empty.
  absl::StatusOr<v1::Activity> activity;

  std::string Name() const;
};

// States are compared and sorted by their order, which is roughly from causes to victims.
enum class State {
  kDead,
  kStopped,
  kTraced,   // A debugger has stopped it.
  kFrozen,   // Its cgroup is frozen.
  kSilent,   // Its agent does not answer, and the kernel does not say why.
  kBlocked,  // Its queues wait at barrier packets.
  kIdle,     // Nothing is in flight.
  kQuiet,    // It has started nothing since tracing began, and what it began before is unknown.
  kInCopy,
  kInKernel,
  kFinished,
  kMissing,  // The rank has no process.
  kNotRecorded,
  kUnseen,  // It may have work that its agent cannot follow, and what is seen is not stuck.
  kWorking,
  kBystander,  // It has no rank, and has never given a GPU anything to do.
};

// Returns the state's name in JSON and in `top`, such as "in_kernel".
std::string_view NameOf(State state);
// Whether `since_ns` is when a process came into this state.
bool IsTimed(State state);

// A status points into the answer that it was made from, which must outlive it.
struct ProcessStatus {
  const NodeAnswer* node;
  const v1::ProcessActivity* activity;
  std::shared_ptr<const KnownWork> known;
  State state = State::kWorking;
  // The process has been in `state` ever since it was first watched, but not yet for the threshold.
  bool is_undecided = false;
  // The process is suspected of causing its job's trouble, so `hang` shows its threads.
  bool is_odd = false;
  uint64_t since_ns = 0;  // 0 if unknown.
  // The queue that the process waits for, or has waited longest for.
  const v1::QueueActivity* queue = nullptr;

  const v1::Process& process() const { return activity->process(); }
  const v1::Work& work() const { return known->work; }
  Depth depth() const { return DepthOf(*activity); }
  // Whether the process is stuck whatever the others do. One that is idle outside any range may
  // just have nothing to do.
  bool IsStalled() const;
  bool MayBeStuck() const { return is_undecided && state != State::kIdle; }
  // Whether the process writes as fast as it would a checkpoint, which is faster than a log.
  bool IsWriting() const;
  v1::Certainty CertaintyOf(const v1::QueueActivity& work_queue) const;
  // Returns the previous kernel if that may be the one that really runs, or else an empty name.
  std::string_view KernelBefore(const v1::QueueActivity& work_queue) const;
  // Returns how long ago `time_ns` was, by the clock of the process's node.
  uint64_t AgeOf(uint64_t time_ns) const;
  uint64_t TimeInState() const { return AgeOf(since_ns); }
  // Returns the node's index of the GPU that the process used last.
  std::optional<uint32_t> Gpu() const;
  // Returns the text of the innermost open range, or an empty one.
  std::string_view Marker() const;
};

// A process is working unless a kernel of its own, or else all of its work, has stood still for
// `threshold_ns`.
ProcessStatus Assess(const NodeAnswer& node, const v1::ProcessActivity& process,
                     uint64_t threshold_ns);

std::optional<uint32_t> GpuIndex(const v1::Node& node, uint32_t gpu_id);

}  // namespace rocprofd::activity

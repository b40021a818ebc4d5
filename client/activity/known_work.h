// A process's work, from the deepest source that its daemon has: tracing, and else the queues as
// its agent watches them or as they were read from outside.
#pragma once

#include <map>
#include <string_view>

#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::activity {

// From the least that is known to the most.
enum class Depth { kNone, kOutside, kWatch, kTrace };

std::string_view NameOf(Depth depth);
Depth DepthOf(const v1::ProcessActivity& process);

// It points into `process`.
struct KnownWork {
  explicit KnownWork(const v1::ProcessActivity& process);

  // Null if the queue is known from tracing.
  const v1::WatchedQueue* SourceOf(const v1::QueueActivity& queue) const;

  // Its `queues` also have those in which only watching has found work.
  v1::Work work;
  // Whether watching has anything to add to tracing.
  bool uses_watch = false;
  bool has_used_gpu = false;
  // Nothing has begun or ended since the first, and something has since the second. Tracing knows
  // the moment, and watching knows that it lay between two looks. Both are 0 if nothing is known.
  uint64_t still_since_ns = 0;
  uint64_t moved_after_ns = 0;

 private:
  void AddWatched(const v1::WatchedQueue& watched, bool is_traced);

  std::map<uint32_t, const v1::WatchedQueue*> sources_;  // By queue id.
};

}  // namespace rocprofd::activity

// KnownWork is a process's GPU work from the deepest source that its daemon has: tracing, or else
// the queues as its agent watches them or as they were read from outside. The copies of one
// ProcessStatus share it, and it never changes.
#pragma once

#include <map>
#include <string_view>

#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::activity {

// The depths go from the least that is known to the most.
enum class Depth { kNone, kOutside, kWatch, kTrace };

std::string_view NameOf(Depth depth);
Depth DepthOf(const v1::ProcessActivity& process);

// The object points into `process`, which must outlive it.
struct KnownWork {
  explicit KnownWork(const v1::ProcessActivity& process);

  // Returns the watched queue that `queue` was made from, or null if it is known from tracing.
  const v1::WatchedQueue* SourceOf(const v1::QueueActivity& queue) const;

  // The traced work, plus the queues in which only watching has found work.
  v1::Work work;
  // Whether watching has anything to add to tracing.
  bool uses_watch = false;
  bool has_used_gpu = false;
  // No work has begun or ended since `still_since_ns`, and some has since `moved_after_ns`. Tracing
  // knows the moment, so the two are equal; watching knows only that it lay between two looks. Both
  // are 0 if nothing is known.
  uint64_t still_since_ns = 0;
  uint64_t moved_after_ns = 0;

 private:
  void AddWatched(const v1::WatchedQueue& watched, bool is_traced);

  std::map<uint32_t, const v1::WatchedQueue*> sources_;  // By queue id.
};

}  // namespace rocprofd::activity

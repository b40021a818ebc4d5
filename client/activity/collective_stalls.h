// Finds the RCCL operations that a job is stuck in, and their causes, by comparing what its ranks
// say of each communicator. Everything here points into the daemons' answers.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "client/activity/process_status.h"

namespace rocprofd::activity {

// One rank of a communicator.
struct Party {
  uint32_t rank = 0;                         // Within the communicator.
  const v1::Communicator* view = nullptr;    // Null if it has not told of the communicator.
  const v1::CollectiveCall* call = nullptr;  // Its own call or, if it has made none, its last.
  // The queue that its kernel is in.
  const v1::WatchedQueue* queue = nullptr;
  // Its `activity` is null if it is unknown which process has this rank.
  ProcessStatus status{};
  // It is this process's only rank there, so the process's rank in the job can name it.
  bool goes_by_job_rank = false;
};

struct CollectiveStall {
  // From the most telling to the least.
  enum class Cause {
    kOrdering,  // The odd ranks are in an operation that waits for this one.
    kMismatch,  // They called another operation, size, type or root.
    kNeverCalled,
    kBehind,        // They called it, but their kernels have not started.
    kUnknownRanks,  // They cannot be asked.
    kAllInside,     // No rank is odd.
  };

  Cause cause = Cause::kAllInside;
  uint64_t communicator = 0;
  uint32_t ranks = 0;  // 0 while it is being split from another.
  // What most of the waiting ranks called. Null if they are creating the communicator.
  const v1::CollectiveCall* call = nullptr;
  uint64_t age_ns = 0;  // Of the longest wait.
  std::vector<Party> waiting, odd;
  // The odd ranks are only held up by another stall.
  bool is_consequence = false;
  // Nothing shows that it will not end: all its ranks are still creating the communicator.
  bool may_end = false;
};

// For JSON: "never_called".
std::string_view NameOf(CollectiveStall::Cause cause);

// Those in which some rank has waited for `threshold_ns`. Causes come before their consequences.
std::vector<CollectiveStall> FindCollectiveStalls(std::span<const ProcessStatus> job,
                                                  uint64_t threshold_ns);

}  // namespace rocprofd::activity

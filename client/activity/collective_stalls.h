// Finds the RCCL operations that a job is stuck in, and their causes, by comparing what its ranks
// say of each communicator. The results point into the daemons' answers, which must outlive them.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "client/activity/process_status.h"

namespace rocprofd::activity {

// One rank of a communicator.
struct Participant {
  // Returns the rank in the job, which means something only if `goes_by_job_rank` is set.
  uint32_t JobRank() const { return status.activity != nullptr ? status.process().rank() : rank; }

  uint32_t rank = 0;  // The rank within the communicator.
  // The communicator as this rank reports it, or null if it does not.
  const v1::Communicator* view = nullptr;
  // The rank's call of the stalled operation or, if it has made none, its last call.
  const v1::CollectiveCall* call = nullptr;
  // The queue that holds the call's kernel.
  const v1::WatchedQueue* queue = nullptr;
  // `status.activity` is null if it is unknown which process has this rank.
  ProcessStatus status{};
  // The process has no other rank in the communicator, so its rank in the job can name this one.
  bool goes_by_job_rank = false;
};

struct CollectiveStall {
  // The odd ranks are those that hold up the waiting ones, and the cause says how. Causes are
  // compared by their order, which is from the most specific to the least.
  enum class Cause {
    kOrdering,  // The odd ranks are in an operation that waits for this one.
    kMismatch,  // The odd ranks called another operation, size, type or root.
    kNeverCalled,
    kBehind,        // The odd ranks called it, but their kernels have not started.
    kUnknownRanks,  // The odd ranks cannot be asked.
    kAllInside,     // No rank is odd.
  };

  Cause cause = Cause::kAllInside;
  uint64_t communicator = 0;
  uint32_t ranks = 0;  // The communicator's size, which is 0 while it is being split from another.
  // The call that most of the waiting ranks made, or null if they are creating the communicator.
  const v1::CollectiveCall* call = nullptr;
  uint64_t age_ns = 0;  // The longest that any rank has waited.
  std::vector<Participant> waiting, odd;
  // The odd ranks are only held up by another stall.
  bool is_consequence = false;
  // The communicator is being created and no rank is known to be absent, so it may only be slow.
  bool may_end = false;
};

// Returns the cause's name in JSON, such as "never_called".
std::string_view NameOf(CollectiveStall::Cause cause);

// Returns the operations in which some rank has waited for `threshold_ns`. Causes come before their
// consequences.
std::vector<CollectiveStall> FindCollectiveStalls(std::span<const ProcessStatus> job,
                                                  uint64_t threshold_ns);

}  // namespace rocprofd::activity

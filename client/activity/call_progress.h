// Tells how far one rank's call of a collective has come, from the position of its kernel's queue.
#pragma once

#include "client/activity/process_status.h"

namespace rocprofd::activity {

struct CallProgress {
  enum Stage {
    kInGroup,  // The call is in a group that is still open, so RCCL has not acted on it.
    kInCall,
    kQueued,  // Earlier packets of its queue have not ended.
    kRunning,
    // The read index has passed its packet, which a GPU may do as a kernel starts.
    kRunningOrEnded,
    kEnded,
    kUnknown,
  };

  // Whether the rank has done all that it can, and now depends on the others.
  bool waits() const { return stage == kInCall || stage == kRunning || stage == kRunningOrEnded; }

  Stage stage = kUnknown;
  uint64_t age_ns = 0;  // The call has been in this stage for at least this long.
  const v1::WatchedQueue* queue = nullptr;
};

CallProgress ProgressOf(const ProcessStatus& status, const v1::CollectiveCall& call);

}  // namespace rocprofd::activity

// How far one rank's call of a collective has come, from where its kernel's queue stands.
#pragma once

#include "client/activity/process_status.h"

namespace rocprofd::activity {

struct CallProgress {
  enum Stage {
    kInGroup,  // RCCL has yet to get it.
    kInCall,
    kQueued,  // Earlier packets of its queue have not ended.
    kRunning,
    kRunningOrEnded,  // The read index has passed it, and may have done so as it started.
    kEnded,
    kUnknown,
  };

  // Whether the rank has done all that it can, and now depends on the others.
  bool waits() const { return stage == kInCall || stage == kRunning || stage == kRunningOrEnded; }

  Stage stage = kUnknown;
  uint64_t age_ns = 0;  // For how long it has been so, at least.
  const v1::WatchedQueue* queue = nullptr;
};

CallProgress ProgressOf(const ProcessStatus& status, const v1::CollectiveCall& call);

}  // namespace rocprofd::activity

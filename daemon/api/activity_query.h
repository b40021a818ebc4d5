// What `hang` and `top` ask of the node.
#pragma once

#include "base/status.h"
#include "daemon/process/processes.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// Asks the processes that `caller` selects and may see what they are doing. It blocks for a few
// seconds at most, on any thread but the loop's.
absl::StatusOr<v1::Activity> QueryActivity(const v1::GetActivityRequest& request,
                                           const ProcessIdentity& caller, Services& services,
                                           Processes& processes);

// Removes what a monitor may not see: the processes' commands, kernels, markers and communicators.
// A monitor still sees that each process runs, and how far it has come.
void Anonymize(v1::Activity& activity);

}  // namespace rocprofd::daemon

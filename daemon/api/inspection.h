// What `hang` asks about the processes that it suspects: their threads, and their Python stacks.
#pragma once

#include "base/status.h"
#include "daemon/process/processes.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// The answer leaves out the processes that have ended, and those that `caller` may not see. It
// blocks for a second, or for the time that py-spy is given, on any thread but the loop's.
absl::StatusOr<v1::Activity> Inspect(const v1::Inspection& request, const Tenant& caller,
                                     Services& services, Processes& processes);

}  // namespace rocprofd::daemon

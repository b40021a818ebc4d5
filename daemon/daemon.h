#pragma once

#include "base/status.h"
#include "daemon/options.h"

namespace rocprofd::daemon {

// Serves until SIGTERM or SIGINT, and then finishes its sessions. Call it before starting any
// thread.
absl::Status RunDaemon(const Options& options);

}  // namespace rocprofd::daemon

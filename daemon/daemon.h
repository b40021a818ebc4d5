// Puts the daemon together, and runs it.
#pragma once

#include <functional>

#include "base/status.h"
#include "daemon/config/configuration.h"

namespace rocprofd::daemon {

// Serves until SIGTERM or SIGINT, and then finishes its sessions. On SIGHUP it calls `reload`, on
// another thread.
absl::Status RunDaemon(Configuration configuration,
                       const std::function<absl::StatusOr<Configuration>()>& reload);

// Only undoes what a killed daemon has left in the GPUs, as RunDaemon does first.
absl::Status CleanUp(const Options& options);

}  // namespace rocprofd::daemon

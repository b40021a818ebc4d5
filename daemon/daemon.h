#pragma once

#include <functional>

#include "base/status.h"
#include "daemon/options.h"

namespace rocprofd::daemon {

// Serves until SIGTERM or SIGINT, and then finishes its sessions. On SIGHUP it calls `reload`, on
// another thread.
absl::Status RunDaemon(Options options, const std::function<absl::StatusOr<Options>()>& reload);

}  // namespace rocprofd::daemon

// What `--check-config` asks of the node, beyond the file's own sense. It changes nothing.
#pragma once

#include "base/status.h"
#include "daemon/config/configuration.h"

namespace rocprofd::daemon {

// Whether a daemon could use the directories, files and addresses. If this is the file that
// rocprofd.service reads, then that is judged within the unit's limits, drop-ins included.
absl::Status CheckAgainstNode(const Configuration& configuration);

}  // namespace rocprofd::daemon

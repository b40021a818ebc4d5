// Checks a configuration against the node, for `--check-config`. Nothing on the node is changed.
#pragma once

#include "base/status.h"
#include "daemon/config/configuration.h"

namespace rocprofd::daemon {

// Checks that a daemon could use the directories, files and addresses. If rocprofd.service reads
// this file, the check applies that unit's restrictions, drop-ins included.
absl::Status CheckAgainstNode(const Configuration& configuration);

}  // namespace rocprofd::daemon

// Sizes the node's limits from the machine. It reads /proc and the file system, on any thread but
// the event loop's.
#pragma once

#include "daemon/config/options.h"

namespace rocprofd::daemon {

// The operator's limits, and the defaults for those that they did not set.
NodeLimits ChooseNodeLimits(const Options& options);

}  // namespace rocprofd::daemon

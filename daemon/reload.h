// Applies a new reading of the configuration to the running daemon, on the event loop's thread.
#pragma once

#include "base/status.h"
#include "daemon/config/configuration.h"

namespace rocprofd::daemon {

class Clients;
class Ledger;

// Changes what can change in `running`, and tells the log and systemd which keys wait for a
// restart.
void Reload(const absl::StatusOr<Configuration>& loaded, NodeLimits limits, Configuration& running,
            Ledger& ledger, Clients& clients);

}  // namespace rocprofd::daemon

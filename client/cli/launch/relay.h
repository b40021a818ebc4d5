// `rocprofctl relay`, which ssh runs on the daemon's machine.
#pragma once

#include "client/cli/command.h"

namespace rocprofd::cli {

struct RelayOptions {
  bool start_daemon = false;
};

// The far end of an ssh tunnel: greets, and then joins standard input and output to the daemon.
Outcome Relay(const Globals& globals, const RelayOptions& options);

}  // namespace rocprofd::cli

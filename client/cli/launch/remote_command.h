// `run` through ssh. ssh passes on no signals and loses the status of a command that one has ended,
// so a supervisor runs the command on the other machine, and a further login signals that.
#pragma once

#include <string>

#include "client/cli/launch/launch.h"
#include "client/cli/launch/process_runner.h"
#include "client/connection/target.h"

namespace rocprofd::cli {

CommandResult RunThroughSsh(const client::Target& target, const std::string& tag,
                            const LaunchOptions& options, Interrupts& interrupts);

struct SignalOptions {
  std::string tag;
  int number = 0;
  bool whole_group = false;
};

// The following commands run on the other machine.
Outcome Supervise(const Globals& globals, const LaunchOptions& options);
Outcome SignalSupervisor(const Globals& globals, const SignalOptions& options);

}  // namespace rocprofd::cli

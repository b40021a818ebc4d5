// Runs the user's command on this machine.
#pragma once

#include <string>
#include <vector>

#include "client/cli/launch/agent_environment.h"
#include "client/cli/sessions/interrupts.h"

namespace rocprofd::cli {

// Where SIGCHLD is ignored, a child such as ssh or squeue leaves no exit status. This undoes that
// for us, but not for a command that we Become().
void KeepChildStatuses();

struct Ending {
  bool started;
  int status;
};

// Passes signals on to it while it runs, and ignores them afterwards.
Ending RunToEnd(std::vector<std::string> command, const Variables& variables,
                Interrupts& interrupts);

// Returns, with an exit status, only if it cannot be started.
int Become(const std::vector<std::string>& command, const Variables& variables);

}  // namespace rocprofd::cli

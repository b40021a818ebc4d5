// Runs the user's command on this machine.
#pragma once

#include <string>
#include <vector>

#include "client/cli/launch/agent_environment.h"
#include "client/cli/sessions/interrupts.h"

namespace rocprofd::cli {

// As a shell has them.
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;
inline constexpr int kExitSignalBase = 128;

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

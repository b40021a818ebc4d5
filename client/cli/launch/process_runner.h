// Runs the user's command on this machine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/interrupts.h"
#include "client/cli/local/agent_environment.h"

namespace rocprofd::cli {

// Where SIGCHLD is ignored, a child such as ssh or squeue leaves no exit status. This undoes that
// for us, but not for a command that we Become().
void KeepChildStatuses();

struct Ending {
  bool started;
  int status;
  pid_t unreaped = 0;
};

// Tells `on_start` its pid. Passes signals on to it while it runs, and tells `on_signal` of each.
// Afterwards they are ignored.
Ending RunToEnd(std::vector<std::string> command, const Variables& variables,
                Interrupts& interrupts, const std::function<void(pid_t)>& on_start = nullptr,
                const std::function<void(int)>& on_signal = nullptr);
// Until this, the daemon can learn from any kernel how the command has ended.
void Reap(const Ending& ending);

// Returns, with an exit status, only if it cannot be started.
int Become(const std::vector<std::string>& command, const Variables& variables);

}  // namespace rocprofd::cli

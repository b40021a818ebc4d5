// Runs the user's command on this machine.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/interrupts.h"
#include "client/cli/local/agent_environment.h"

namespace rocprofd::cli {

// Where SIGCHLD is ignored, a child such as ssh or squeue leaves no exit status. This restores the
// default action. ExecCommand() passes on the action that we inherited.
void KeepChildStatuses();

struct CommandResult {
  bool started;
  int status;
  pid_t unreaped = 0;
};

// Runs the command, and tells `on_start` its pid. While the command runs, signals are passed on to
// it and reported to `on_signal`. Afterwards they are ignored.
CommandResult RunToEnd(std::vector<std::string> command, const Variables& variables,
                       Interrupts& interrupts, const std::function<void(pid_t)>& on_start = nullptr,
                       const std::function<void(int)>& on_signal = nullptr);
// Reaps the command. While it is a zombie, the daemon can read how it ended on any Linux kernel.
void Reap(const CommandResult& result);

// Replaces this process with the command. It returns an exit status only if that fails.
int ExecCommand(const std::vector<std::string>& command, const Variables& variables);

}  // namespace rocprofd::cli

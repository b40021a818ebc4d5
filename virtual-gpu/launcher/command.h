// Runs the user's command so that the caller cannot tell that a launcher stood between them.
#pragma once

#include <string>
#include <vector>

namespace rocprofd::vgpu {

// Becomes the command. If it cannot be run, exits with the status that a shell would give.
[[noreturn]] void ExecCommand(std::vector<std::string> command);

// Runs the command as a child, forwards signals to it, and returns its wait status.
int SuperviseCommand(const std::vector<std::string>& command);

// Exits with the same status, or dies of the same signal.
[[noreturn]] void ExitLike(int wait_status);

}  // namespace rocprofd::vgpu

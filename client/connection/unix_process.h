// Helpers for the code that starts programs and waits for them.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace rocprofd::client {

// A shell gives the same exit statuses.
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;
inline constexpr int kExitSignalBase = 128;

// Returns the null-terminated list that exec() takes. It points into `words`.
std::vector<char*> ExecList(const std::vector<std::string>& words);

// Returns the child's exit status as a shell gives it, and does not reap the child. Reap it only
// when no more signals can be sent to it, so that they cannot reach another process with its pid.
int AwaitExit(pid_t child);

}  // namespace rocprofd::client

// What every starter of programs needs.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace rocprofd::client {

// As a shell has them.
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;
inline constexpr int kExitSignalBase = 128;

// As exec() takes them. They point into `words`.
std::vector<char*> ExecList(const std::vector<std::string>& words);

// Returns its exit status as a shell gives it, and does not reap it. Do that only when no more
// signals can be sent to it, so that its pid cannot become another's.
int AwaitExit(pid_t child);

}  // namespace rocprofd::client

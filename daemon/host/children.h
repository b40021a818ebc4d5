// Starts the programs that the daemon keeps in libexec/, and knows which processes those are. For
// any thread.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace rocprofd::daemon {

// Of the daemon's own installation. The first call reads /proc.
std::string PathOfChildProgram(std::string_view name);

// The child gets `fd` as descriptor `its_number`, and none above that or above standard error. It
// has a session of its own, and blocks the signals that end the daemon's process group or service,
// so that it can leave the GPU in order.
absl::StatusOr<pid_t> SpawnChild(std::string_view name, std::vector<std::string> arguments, int fd,
                                 int its_number);

// Waits for its end, and returns its wait status.
int ReapChild(pid_t pid);

// Such a child opens the GPU, but is nobody's job.
bool IsOwnChild(pid_t pid);

}  // namespace rocprofd::daemon

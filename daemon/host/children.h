// Starts the programs that the daemon keeps in libexec/, and knows which processes those are. Any
// thread may call these functions.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace rocprofd::daemon {

// Returns the program's path in the daemon's own installation. The first call reads /proc.
std::string PathOfChildProgram(std::string_view name);

// Starts a child that drives a GPU, with `fd` as its descriptor `its_number`. The child blocks the
// signals that end the daemon's process group or service, so that it can leave the GPU in order.
absl::StatusOr<pid_t> SpawnChild(std::string_view name, std::vector<std::string> arguments, int fd,
                                 int its_number);

// One of the daemon's descriptors, and the number that it has in a child.
struct PassedDescriptor {
  int fd;
  int its_number;
};

// Starts a child that will run with a tenant's rights. It gets neither the daemon's environment nor
// its standard input, and `descriptors` must replace its standard output and error.
absl::StatusOr<pid_t> SpawnIsolatedChild(std::string_view name, std::vector<std::string> arguments,
                                         const std::vector<PassedDescriptor>& descriptors);

// Waits for the end of a child of SpawnChild(), and returns its wait status.
int ReapChild(pid_t pid);

// A child of SpawnChild() opens the GPU, but is no tenant's job.
bool IsOwnChild(pid_t pid);

}  // namespace rocprofd::daemon

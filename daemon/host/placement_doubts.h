// Tells when a process seems to be of a job or a pod that the daemon cannot name, for `doctor`. It
// reads /proc, on any thread but the event loop's.
#pragma once

#include <string>
#include <vector>

#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// Each goes on from the process's name, and says what to do. They quote nothing of its environment.
std::vector<std::string> DoubtsAboutPlacement(const ProcessIdentity& process,
                                              const std::string& kubelet_log_dir);

}  // namespace rocprofd::daemon

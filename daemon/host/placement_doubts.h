// Tells when a process seems to be of a job or a pod that the daemon cannot name, for `doctor`. It
// reads /proc, on any thread but the event loop's.
#pragma once

#include <string>
#include <vector>

#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// Each doubt is a sentence that follows the process's name, and says what to do. None quotes the
// process's environment.
std::vector<std::string> DoubtsAboutPlacement(const ProcessIdentity& process,
                                              const std::string& kubelet_log_dir);

}  // namespace rocprofd::daemon

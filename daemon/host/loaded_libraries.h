// What a GPU process has loaded, and what follows from that, for `doctor`.
#pragma once

#include <string>

#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// Returns the file of the process's HSA runtime, with links resolved, or an empty string if that
// cannot be seen.
std::string RuntimeOf(const ProcessIdentity& process);

// Returns the likely reason why the process has no agent, and the fix. It quotes nothing of the
// environment but our own variable.
std::string WhyNoAgent(const ProcessIdentity& process, const std::string& runtime_dir);

}  // namespace rocprofd::daemon

// What a GPU process has loaded, and what follows from that, for `doctor`.
#pragma once

#include <string>

#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// The file of its HSA runtime, with links resolved. Empty if that cannot be seen.
std::string RuntimeOf(const ProcessIdentity& process);

// The likely reason, and the fix. It quotes nothing of the environment but our own variable.
std::string WhyNoAgent(const ProcessIdentity& process, const std::string& runtime_dir);

}  // namespace rocprofd::daemon

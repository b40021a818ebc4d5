// `rocprofctl doctor`, which checks a node.
#pragma once

#include <string>

#include "client/cli/command.h"

namespace rocprofd::cli {

// Says what works and why the rest does not. Fails only if nothing could be recorded.
Outcome Doctor(const Globals& globals, const std::string& job);

}  // namespace rocprofd::cli

#pragma once

#include "client/cli/command.h"

namespace rocprofd::cli {

// Says what works and why the rest does not. Fails only if nothing could be recorded.
Outcome Doctor(const Globals& globals);

}  // namespace rocprofd::cli

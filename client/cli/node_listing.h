// The commands that show what a node has.
#pragma once

#include "client/cli/command.h"

namespace rocprofd::cli {

Outcome ListGpus(const Globals& globals);
Outcome ListProcesses(const Globals& globals);

}  // namespace rocprofd::cli

// The commands that show what nodes have.
#pragma once

#include <string>

#include "client/cli/command.h"

namespace rocprofd::cli {

Outcome ListGpus(const Globals& globals, const std::string& job);
Outcome ListProcesses(const Globals& globals, const std::string& job);

}  // namespace rocprofd::cli

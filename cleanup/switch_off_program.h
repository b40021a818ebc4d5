// Writes the commands with which the cleanup program switches off a dead process's thread trace or
// counters.
#pragma once

#include <cstdint>
#include <vector>

#include "daemon/host/leftover.h"

namespace rocprofd::cleanup {

// Returns the PM4 commands that end a thread trace or counting on every engine, whoever began it,
// and read nothing back. `page` is any page that the GPU can reach.
std::vector<uint32_t> SwitchOffProgram(const daemon::Leftover& leftover, uint64_t page);

}  // namespace rocprofd::cleanup

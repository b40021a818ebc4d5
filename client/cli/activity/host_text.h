// What `hang` says of a suspect's threads and Python stacks.
#pragma once

#include <string>
#include <vector>

#include "client/activity/process_status.h"

namespace rocprofd::cli {

// Lines without their indentation. There are none for a process that was not inspected.
std::vector<std::string> HostLines(const activity::ProcessStatus& status, bool stacks);

}  // namespace rocprofd::cli

// What `hang` says of a suspect's threads and Python stacks.
#pragma once

#include <string>
#include <vector>

#include "client/activity/process_status.h"

namespace rocprofd::cli {

inline constexpr char kDaemonLacksPySpy[] = "its daemon finds no py-spy in its PATH";

// Returns lines without indentation, or none for a process that was not inspected.
std::vector<std::string> HostLines(const activity::ProcessStatus& status, bool stacks);

}  // namespace rocprofd::cli

// Finds the files of rocprofd's installation, and the variables that load its agent into a program.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/status.h"

namespace rocprofd::cli {

using Variables = std::map<std::string, std::string>;

// Returns the variables that load the agent and lead it to the daemon in `runtime_dir`. Preloads
// and HSA tools that are already set stay.
absl::StatusOr<Variables> AgentVariables(const std::string& runtime_dir,
                                         std::optional<uint64_t> ring_wait_ns);

// Returns the path of a file of our own installation, such as "bin/rocprofd".
absl::StatusOr<std::string> InstalledFile(const std::string& relative_path);

}  // namespace rocprofd::cli

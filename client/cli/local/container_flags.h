// The flags with which a container engine gives its container the agent and the daemon's sockets.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"

namespace rocprofd::cli {

// `engine` is "apptainer", "docker", "enroot" or "podman". No word needs quotes in a shell. It
// fails rather than name a path that is missing, since the engine would then refuse to start the
// container.
absl::StatusOr<std::vector<std::string>> ContainerFlags(const std::string& engine,
                                                        const std::string& runtime_dir,
                                                        std::optional<uint64_t> ring_wait_ns);

}  // namespace rocprofd::cli

#include "client/cli/local/container_flags.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.h"
#include "client/cli/local/agent_environment.h"

namespace rocprofd::cli {

absl::StatusOr<std::vector<std::string>> ContainerFlags(const std::string& engine,
                                                        const std::string& runtime_dir,
                                                        std::optional<uint64_t> ring_wait_ns) {
  // The preloads and tools that are set on this host do not exist in the container.
  for (const char* name : {"LD_PRELOAD", "HSA_TOOLS_LIB", "ASAN_OPTIONS"}) unsetenv(name);
  ASSIGN_OR_RETURN(Variables variables, AgentVariables(runtime_dir, ring_wait_ns));
  // Our ASAN_OPTIONS would replace the image's, and the agent has the same option as a default.
  variables.erase("ASAN_OPTIONS");

  std::vector<std::string> flags;
  for (const std::string& path : {variables.at("LD_PRELOAD"), runtime_dir}) {
    if (access(path.c_str(), F_OK) != 0) return ErrnoStatus("cannot mount " + path);
    if (path.find_first_of(" \t\n,:=*?[") != std::string::npos) {
      return absl::FailedPreconditionError(fmt::format(
          "cannot mount {}; use a path without spaces or any of the characters ,:=*?[", path));
    }
    flags.emplace_back("--mount");
    flags.push_back(engine == "enroot"
                        ? fmt::format("{0}:{0}:none:x-create=auto,bind,ro", path)
                        : fmt::format("type=bind,source={0},destination={0},readonly", path));
  }
  for (const auto& [name, value] : variables) {
    flags.insert(flags.end(), {"--env", fmt::format("{}={}", name, value)});
  }
  return flags;
}

}  // namespace rocprofd::cli

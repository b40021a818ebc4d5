#include "client/cli/local/agent_environment.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/files.h"
#include "base/units.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::cli {
namespace {

constexpr char kAgentName[] = "librocprofd-agent.so";

std::string Current(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

// Another installation's agent counts: two in one process would each record the other.
bool ListsAnAgent(const std::string& list) {
  const std::vector<std::string> paths = absl::StrSplit(list, absl::ByAnyChar(" :\""));
  return std::ranges::any_of(paths,
                             [](const std::string& path) { return path.ends_with(kAgentName); });
}

}  // namespace

absl::StatusOr<Variables> AgentVariables(const std::string& runtime_dir,
                                         std::optional<uint64_t> ring_wait_ns) {
  ASSIGN_OR_RETURN(const std::string agent, InstalledFile(std::string("lib/") + kAgentName));
  if (agent.find_first_of(" :\"\\") != std::string::npos) {
    return absl::FailedPreconditionError(
        fmt::format("LD_PRELOAD cannot name {}; move rocprofd to a path without spaces, colons, "
                    "quotes or backslashes",
                    agent));
  }
  std::string preloads = Current("LD_PRELOAD"), tools = Current("HSA_TOOLS_LIB");
  // The agent is the last preload, since a sanitizer's runtime must be the first.
  if (!ListsAnAgent(preloads)) preloads += (preloads.empty() ? "" : ":") + agent;
  // The agent is the first tool, so that other tools see the application's own packets and signals.
  if (!ListsAnAgent(tools)) tools = agent + (tools.empty() ? "" : " ") + tools;

  // ASan must accept being loaded after the agent. The agent asks for that too, but a program's own
  // __asan_default_options would hide the agent's.
  std::string asan_options = Current("ASAN_OPTIONS");
  if (asan_options.find("verify_asan_link_order") == std::string::npos) {
    asan_options += std::string(asan_options.empty() ? "" : ":") + "verify_asan_link_order=0";
  }

  Variables variables = {
      {"ASAN_OPTIONS", asan_options},
      {"LD_PRELOAD", preloads},
      {"HSA_TOOLS_LIB", tools},
      // Without this variable, ROCm 6.1 skips our kind of tool if a rocprofiler-sdk one is present.
      {"HSA_TOOLS_ROCPROFILER_V1_TOOLS", "1"},
      {abi::kRuntimeDirVariable, runtime_dir}};
  if (ring_wait_ns) {
    const uint64_t microseconds = (*ring_wait_ns + kMicrosecond - 1) / kMicrosecond;
    if (microseconds > abi::kMaxRingWaitUs)
      return absl::InvalidArgumentError("--ring-wait may be at most 10s");
    variables[abi::kRingWaitVariable] = std::to_string(microseconds);
  }
  return variables;
}

absl::StatusOr<std::string> InstalledFile(const std::string& relative_path) {
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  std::string path = self.parent_path().parent_path() / relative_path;
  if (access(path.c_str(), R_OK) != 0) return ErrnoStatus("this installation lacks " + path);
  return path;
}

}  // namespace rocprofd::cli

#include "daemon/host/loaded_libraries.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <filesystem>

#include "base/text.h"
#include "daemon/host/kernel_files.h"
#include "daemon/host/process_memory.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::daemon {
namespace {

constexpr char kAgentLibrary[] = "librocprofd-agent.so";
constexpr size_t kMaxFileBytes = 8 * kMB;

std::string Read(const ProcessIdentity& process, std::string_view name) {
  return ReadProcessMemory(ProcFile(process.id.pid, name), process.tenant, kMaxFileBytes);
}

bool SharesOurFiles(const ProcessIdentity& process) {
  return ReadLink(ProcFile(process.id.pid, "ns/mnt")) == ReadLink("/proc/self/ns/mnt");
}

}  // namespace

std::string RuntimeOf(const ProcessIdentity& process) {
  const std::string maps = Read(process, "maps");
  for (const absl::string_view line : absl::StrSplit(maps, '\n')) {
    if (absl::StrContains(line, "/libhsa-runtime64")) {
      return ValidUtf8(std::string(line.substr(line.find('/'))));
    }
  }
  return "";
}

std::string WhyNoAgent(const ProcessIdentity& process, const std::string& runtime_dir) {
  const std::string maps = Read(process, "maps"), environment = Read(process, "environ");
  auto variable = [&](const std::string& name) {
    return FindVariable(environment, name).value_or("");
  };
  if (maps.empty()) {
    return "the daemon may not look into it; if it was started without the agent, restart it with "
           "`rocprofctl exec`";
  }
  if (!absl::StrContains(maps, kAgentLibrary)) {
    if (absl::StrContains(variable("LD_PRELOAD"), kAgentLibrary)) {
      return "its LD_PRELOAD names the agent, which was not loaded: the file is not there for it, "
             "or the program is set-uid; in a container, mount the agent at that path";
    }
    if (absl::StrContains(variable("HSA_TOOLS_LIB"), kAgentLibrary)) {
      return "only HSA_TOOLS_LIB names the agent, and the runtime did not load it; set all the "
             "variables that `rocprofctl env` prints";
    }
    return "it was started without the agent; restart it with `rocprofctl exec -- COMMAND`";
  }
  if (variable("HSA_TOOLS_ROCPROFILER_V1_TOOLS") != "1" &&
      absl::StrContains(maps, "/librocprofiler-")) {
    return "its runtime skips the agent beside rocprofiler-sdk, which PyTorch brings; set "
           "HSA_TOOLS_ROCPROFILER_V1_TOOLS=1, as `rocprofctl env` does";
  }
  std::string its_dir = ValidUtf8(variable(abi::kRuntimeDirVariable));
  if (its_dir.empty()) its_dir = abi::kDefaultRuntimeDir;
  if (!process.tenant.container.empty() && !SharesOurFiles(process)) {
    return fmt::format(
        "its agent looks for the daemon in {:.200}, inside a container; mount the node's {} there",
        its_dir, runtime_dir);
  }
  if (std::filesystem::path(its_dir) / "" != std::filesystem::path(runtime_dir) / "") {
    return fmt::format("its agent looks for the daemon in {:.200}; set {}={}", its_dir,
                       abi::kRuntimeDirVariable, runtime_dir);
  }
  return "its agent is loaded but has not connected: the process is stopped or still starting, or "
         "does not use the HSA runtime; ROCPROFD_AGENT_LOG=1 makes the agent say more";
}

}  // namespace rocprofd::daemon

#include "daemon/host/process_state.h"

#include <absl/strings/match.h>
#include <fmt/core.h>
#include <unistd.h>

#include <string>

#include "base/files.h"
#include "base/units.h"
#include "daemon/host/kernel_files.h"
#include "daemon/host/process_stat.h"

namespace rocprofd::daemon {
namespace {

bool IsFrozen(pid_t pid) {
  auto has = [&](std::string_view mount, const std::string& file, const char* text) {
    const std::string path = fmt::format("/sys/fs/cgroup{}{}", mount, file);
    return absl::StrContains(ReadFile(path).value_or(""), text);
  };
  const std::string cgroups = ReadFile(ProcFile(pid, "cgroup")).value_or("");
  for (const CgroupEntry& entry : SplitCgroups(cgroups)) {
    if (entry.controllers == "freezer" &&
        has("/freezer", entry.path + "/freezer.state", "FROZEN")) {
      return true;
    }
    // Version 2 is mounted alone, or beside version 1.
    for (const char* mount : {"", "/unified"}) {
      if (entry.controllers.empty() && has(mount, entry.path + "/cgroup.events", "frozen 1"))
        return true;
    }
  }
  return false;
}

}  // namespace

v1::ProcessActivity::State WhySilent(const ProcessId& process) {
  const char state = ReadStat(process).value_or(ProcessStat()).state;
  if (state == 'T') return v1::ProcessActivity::STATE_STOPPED;
  if (state == 't') return v1::ProcessActivity::STATE_TRACED;
  return state != 0 && IsFrozen(process.pid) ? v1::ProcessActivity::STATE_FROZEN
                                             : v1::ProcessActivity::STATE_SILENT;
}

uint64_t StartTimeNs(const ProcessId& process) {
  return process.start_ticks * (kSecond / sysconf(_SC_CLK_TCK));
}

}  // namespace rocprofd::daemon

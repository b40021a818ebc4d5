#include "daemon/activity/process_state.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/units.h"
#include "daemon/node/kernel_files.h"
#include "daemon/node/process_stat.h"

namespace rocprofd::daemon {
namespace {

// The kernel's struct pidfd_info, which Debian 12's headers lack.
struct PidfdInfo {
  static constexpr uint64_t kExit = 1 << 3;
  uint64_t mask = kExit;
  uint32_t ids[13] = {};
  int32_t wait_status = 0;
};
constexpr auto kPidfdGetInfo = _IOWR(0xff, 11, PidfdInfo);

// Nothing once the process has been reaped, even if its pid is in use again.
std::optional<ProcessStat> StatOf(const ProcessId& process) {
  std::optional<ProcessStat> stat = ReadStat(process.pid);
  if (stat && stat->start_ticks != process.start_ticks) stat.reset();
  return stat;
}

bool IsFrozen(pid_t pid) {
  auto has = [&](std::string_view mount, const std::string& file, const char* text) {
    const std::string path = fmt::format("/sys/fs/cgroup{}{}", mount, file);
    return absl::StrContains(ReadFile(path).value_or(""), text);
  };
  const std::string cgroups = ReadFile(ProcFile(pid, "cgroup")).value_or("");
  for (const absl::string_view line : absl::StrSplit(cgroups, '\n')) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    if (parts[1] == "freezer" && has("/freezer", parts[2] + "/freezer.state", "FROZEN")) {
      return true;
    }
    // Version 2 is mounted alone, or beside version 1.
    for (const char* mount : {"", "/unified"}) {
      if (parts[1].empty() && has(mount, parts[2] + "/cgroup.events", "frozen 1")) return true;
    }
  }
  return false;
}

}  // namespace

v1::ProcessActivity::State WhySilent(const ProcessId& process) {
  const char state = StatOf(process).value_or(ProcessStat()).state;
  if (state == 'T') return v1::ProcessActivity::STATE_STOPPED;
  if (state == 't') return v1::ProcessActivity::STATE_TRACED;
  return state != 0 && IsFrozen(process.pid) ? v1::ProcessActivity::STATE_FROZEN
                                             : v1::ProcessActivity::STATE_SILENT;
}

uint64_t StartTimeNs(const ProcessId& process) {
  return process.start_ticks * (kSecond / sysconf(_SC_CLK_TCK));
}

EndWatch::EndWatch(const ProcessId& process)
    : process_(process), pidfd_(syscall(SYS_pidfd_open, process.pid, 0)) {
  if (!StatOf(process)) pidfd_ = UniqueFd();  // The pid may be another's by now.
}

void EndWatch::Explain(v1::Ending& ending) const {
  // /proc knows until the process is reaped, and the pidfd from then on.
  const std::optional<ProcessStat> stat = StatOf(process_);
  if (stat && !stat->exiting) return ending.set_exec(true);
  std::optional<int> status = stat ? stat->wait_status : std::nullopt;
  if (PidfdInfo info;
      ioctl(pidfd_.get(), kPidfdGetInfo, &info) == 0 && (info.mask & PidfdInfo::kExit) != 0) {
    status = info.wait_status;
  }
  if (status && WIFSIGNALED(*status)) ending.set_signal(WTERMSIG(*status));
  if (status && WIFEXITED(*status)) ending.set_exit_status(WEXITSTATUS(*status));
}

}  // namespace rocprofd::daemon

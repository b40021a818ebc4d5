#include "daemon/activity/process_state.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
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

struct Stat {
  char state = 0;
  bool exiting = false;
  std::optional<int> wait_status;
};

// Nothing once the process has been reaped.
std::optional<Stat> ReadStat(const ProcessId& process) {
  // Counted from the field after the name.
  constexpr size_t kFlags = 6, kStartTime = 19, kWaitChannel = 32, kExitCode = 49;
  constexpr uint64_t kExitingFlag = 4;
  const std::string text = ReadFile(fmt::format("/proc/{}/stat", process.pid)).value_or("");
  const size_t name_end = text.rfind(") ");
  if (name_end == std::string::npos) return std::nullopt;
  const std::vector<std::string> fields = absl::StrSplit(text.substr(name_end + 2), ' ');
  auto number = [&](size_t field) {
    uint64_t value = 0;
    return field < fields.size() && absl::SimpleAtoi(fields[field], &value) ? value : 0;
  };
  if (number(kStartTime) != process.start_ticks) return std::nullopt;
  Stat stat{.state = fields[0][0], .exiting = (number(kFlags) & kExitingFlag) != 0};
  // Both are 0 for a reader who may not know.
  if (stat.exiting && (number(kExitCode) != 0 || number(kWaitChannel) != 0)) {
    stat.wait_status = number(kExitCode);
  }
  return stat;
}

bool IsFrozen(pid_t pid) {
  auto has = [&](std::string_view mount, const std::string& file, const char* text) {
    const std::string path = fmt::format("/sys/fs/cgroup{}{}", mount, file);
    return absl::StrContains(ReadFile(path).value_or(""), text);
  };
  const std::string cgroups = ReadFile(fmt::format("/proc/{}/cgroup", pid)).value_or("");
  for (const absl::string_view line : absl::StrSplit(cgroups, '\n')) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    if (parts[1] == "freezer" && has("/freezer", parts[2] + "/freezer.state", "FROZEN"))
      return true;
    // Version 2 is mounted alone, or beside version 1.
    for (const char* mount : {"", "/unified"}) {
      if (parts[1].empty() && has(mount, parts[2] + "/cgroup.events", "frozen 1")) return true;
    }
  }
  return false;
}

}  // namespace

v1::ProcessActivity::State WhySilent(const ProcessId& process) {
  const char state = ReadStat(process).value_or(Stat()).state;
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
  if (!ReadStat(process)) pidfd_ = UniqueFd();  // The pid may be another's by now.
}

void EndWatch::Explain(v1::Ending& ending) const {
  // /proc knows until the process is reaped, and the pidfd from then on.
  const std::optional<Stat> stat = ReadStat(process_);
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

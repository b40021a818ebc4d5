#include "daemon/node/end_watch.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <vector>

#include "base/files.h"
#include "daemon/node/kernel_files.h"
#include "daemon/node/process_stat.h"
#include "rocprofd/abi/clock.h"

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

// The nearest that there is: a cgroup may lack the memory controller, or be hidden from us.
std::string OomFileOf(pid_t pid) {
  const std::string cgroups = ReadFile(ProcFile(pid, "cgroup")).value_or("");
  std::string mount = "/sys/fs/cgroup", name = "memory.events";
  std::filesystem::path cgroup;
  for (const absl::string_view line : absl::StrSplit(cgroups, '\n')) {
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3 || !(parts[1].empty() || parts[1] == "memory")) continue;
    cgroup = parts[2];
    if (parts[1].empty()) continue;
    mount += "/memory";  // Version 1 has the controller.
    name = "memory.oom_control";
    break;
  }
  for (; cgroup.has_relative_path(); cgroup = cgroup.parent_path()) {
    std::string file = mount + (cgroup / name).string();
    if (access(file.c_str(), R_OK) == 0) return file;
  }
  return "/proc/vmstat";
}

uint64_t OomKillsIn(const std::string& file) {
  const std::string text = ReadFile(file).value_or("");
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    uint64_t kills = 0;
    if (absl::ConsumePrefix(&line, "oom_kill ") && absl::SimpleAtoi(line, &kills)) return kills;
  }
  return 0;
}

}  // namespace

EndWatch::EndWatch(const ProcessId& process)
    : process_(process), pidfd_(syscall(SYS_pidfd_open, process.pid, 0)) {
  if (!ReadStat(process)) {
    pidfd_.Reset();  // The pid may be another's by now.
    return;
  }
  oom_file_ = OomFileOf(process.pid);
  earlier_oom_kills_ = OomKillsIn(oom_file_);
}

bool EndWatch::Look() {
  if (ended_ns_) return true;
  // /proc knows until the process is reaped, and the pidfd from then on. A first thread may also
  // end alone, which it does with 0.
  const std::optional<ProcessStat> stat = ReadStat(process_);
  if (stat && stat->wait_status && (stat->ended || stat->wait_status != 0))
    wait_status_ = stat->wait_status;
  if (stat && !stat->ended) return false;
  if (PidfdInfo info;
      ioctl(pidfd_.get(), kPidfdGetInfo, &info) == 0 && (info.mask & PidfdInfo::kExit) != 0) {
    wait_status_ = info.wait_status;
  }
  ended_ns_ = abi::BoottimeNs();
  pidfd_.Reset();
  out_of_memory_ = wait_status_ == SIGKILL && OomKillsIn(oom_file_) > earlier_oom_kills_;
  return true;
}

void EndWatch::NoteAgentsWord(std::optional<uint8_t> exit_status_untrusted) {
  if (wait_status_) return;
  if (exit_status_untrusted) wait_status_ = W_EXITCODE(*exit_status_untrusted, 0);
  skipped_exit_ = !exit_status_untrusted;
}

std::optional<v1::Death> EndWatch::death() const {
  if (!ended_ns_ || (wait_status_.value_or(0) == 0 && !skipped_exit_)) return std::nullopt;
  v1::Death death;
  death.set_time_ns(*ended_ns_);
  if (wait_status_ && WIFSIGNALED(*wait_status_)) death.set_signal(WTERMSIG(*wait_status_));
  if (wait_status_ && WIFEXITED(*wait_status_)) death.set_exit_status(WEXITSTATUS(*wait_status_));
  death.set_out_of_memory(out_of_memory_);
  return death;
}

}  // namespace rocprofd::daemon

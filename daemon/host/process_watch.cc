#include "daemon/host/process_watch.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <vector>

#include "base/files.h"
#include "base/units.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/host/kernel_files.h"
#include "daemon/host/process_stat.h"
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

constexpr uint64_t kOomCountPeriodNs = 10 * kSecond;

// Returns the nearest file that counts OOM kills, since a cgroup may lack the memory controller, or
// be hidden from us.
std::string OomFileOf(pid_t pid) {
  const auto files = MemoryCgroupFiles(pid, "memory.events", "memory.oom_control");
  const bool has_none =
      files.empty() || files.front() == "/sys/fs/cgroup/memory/memory.oom_control";
  return has_none ? "/proc/vmstat" : files.front();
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

ProcessStatus ProcessWatch::Look(bool with_gpus) {
  const pid_t pid = program_.process.pid;
  const bool is_first = !std::exchange(has_looked_, true);
  if (is_first) pidfd_ = UniqueFd(syscall(SYS_pidfd_open, pid, 0));
  const std::optional<ProcessStat> stat = ReadStat(program_.process);
  if (is_first && !stat) pidfd_.Reset();  // The pid may be another's by now.

  // /proc knows until the process is reaped, and the pidfd from then on. A first thread may also
  // end alone, which it does with 0.
  if (stat && stat->wait_status && (stat->ended || stat->wait_status != 0))
    wait_status_ = stat->wait_status;
  if (stat && !stat->ended) {
    CountOomKills();
    return {.is_exiting = stat->exiting,
            .was_replaced = program_.stack_address != 0 && stat->stack_address != 0 &&
                            stat->stack_address != program_.stack_address,
            .wait_status = wait_status_,
            .has_driver_open = HasDriverOpen(pid),
            .gpu_ids = with_gpus ? GpusOfProcess(pid) : std::vector<uint32_t>()};
  }
  if (PidfdInfo info;
      ioctl(pidfd_.get(), kPidfdGetInfo, &info) == 0 && (info.mask & PidfdInfo::kExit) != 0) {
    wait_status_ = info.wait_status;
  }
  pidfd_.Reset();
  return {.has_ended = true,
          .wait_status = wait_status_,
          .out_of_memory = wait_status_ == SIGKILL && OomKillsIn(oom_file_) > oom_kills_[0]};
}

void ProcessWatch::CountOomKills() {
  const uint64_t now_ns = abi::BoottimeNs();
  if (now_ns < next_count_ns_) return;
  next_count_ns_ = now_ns + kOomCountPeriodNs;
  const bool is_first = oom_file_.empty();
  if (is_first) oom_file_ = OomFileOf(program_.process.pid);
  const uint64_t kills = OomKillsIn(oom_file_);
  oom_kills_[0] = is_first ? kills : oom_kills_[1];
  oom_kills_[1] = kills;
}

}  // namespace rocprofd::daemon

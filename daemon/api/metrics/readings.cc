#include "daemon/api/metrics/readings.h"

#include <pwd.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

#include "base/files.h"
#include "base/text.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/host/kernel_files.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

std::string NameOf(uid_t uid) {
  passwd entry{};
  passwd* found = nullptr;
  char strings[16 * kKB];
  getpwuid_r(uid, &entry, strings, sizeof strings, &found);
  return found != nullptr ? Printable(found->pw_name) : std::to_string(uid);
}

}  // namespace

GpuUsers GpuUsers::Read() {
  GpuUsers users;
  for (const pid_t pid : GpuProcesses()) {
    const absl::StatusOr<ProcessIdentity> process = Identify(pid);
    if (!process.ok()) continue;
    users.pids.push_back(pid);
    for (const v1::GpuHolding& held : HoldingsOf(pid).value_or(std::vector<v1::GpuHolding>())) {
      const Workload workload = Workload::Of(*process, held.gpu_id());
      const bool fits = users.holdings.size() < kMaxWorkloads || users.holdings.contains(workload);
      Holding& sum = users.holdings[fits ? workload : Workload::Overflow(held.gpu_id())];
      ++sum.processes;
      sum.vram_bytes += held.vram_bytes();
    }
  }
  return users;
}

ProcessCost ProcessCost::Read() {
  unsigned long resident_pages = 0;
  std::sscanf(ReadFile("/proc/self/statm").value_or("").c_str(), "%*u %lu", &resident_pages);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return {.cpu_seconds = static_cast<double>(abi::ReadNs(CLOCK_PROCESS_CPUTIME_ID)) / kSecond,
          .resident_bytes = resident_pages * getpagesize(),
          .open_files = NamesIn("/proc/self/fd").size(),
          .max_files = files.rlim_cur};
}

UserNames NameUsers(const std::set<uid_t>& uids, const UserNames& known) {
  UserNames names;
  for (const uid_t uid : uids) names[uid] = known.contains(uid) ? known.at(uid) : NameOf(uid);
  return names;
}

}  // namespace rocprofd::daemon

#include "daemon/host/job_numbers.h"

#include <re2/re2.h>

#include <optional>

#include "base/files.h"
#include "base/units.h"
#include "daemon/host/kernel_files.h"
#include "daemon/host/process_memory.h"
#include "daemon/host/process_stat.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxKnown = 1024;
constexpr size_t kMaxAncestors = 64;
constexpr size_t kMaxTitleBytes = 256;
constexpr uint64_t kRetryNs = 10 * kSecond;

// Anybody can give a process a title, but only Slurm runs one as root in a step's cgroup "slurm".
std::string NumberIfStepDaemon(pid_t pid, const Placement& job) {
  static const RE2 own_cgroup(R"((?m)/s[0-9A-Z]{13}/step_[^/\n]+/slurm$)");
  static const RE2 as_root(R"((?m)^Uid:\t0\t)");
  static const RE2 title(R"(^slurmstepd: \[(\d{1,10})[.\] ])");
  const std::string cgroups = ReadFile(ProcFile(pid, "cgroup")).value_or("");
  if (!RE2::PartialMatch(cgroups, own_cgroup)) return "";
  const Placement its = ParseCgroups(cgroups);
  if (its.job_sluid != job.job_sluid || its.pod_uid != job.pod_uid ||
      !RE2::PartialMatch(ReadFile(ProcFile(pid, "status")).value_or(""), as_root)) {
    return "";
  }
  std::string number;
  RE2::PartialMatch(ReadProcessMemory(ProcFile(pid, "cmdline"), Tenant(), kMaxTitleBytes), title,
                    &number);
  return number;
}

std::string FindNumber(pid_t pid, const Placement& job) {
  for (size_t depth = 0; depth < kMaxAncestors; ++depth) {
    const std::optional<ProcessStat> stat = ReadStat(pid);
    if (!stat || stat->parent <= 1) break;
    pid = stat->parent;
    if (std::string number = NumberIfStepDaemon(pid, job); !number.empty()) return number;
  }
  // An orphan, or a login that pam_slurm_adopt has put into the job, does not descend from it.
  for (const uint32_t other : NumbersIn("/proc")) {
    if (std::string number = NumberIfStepDaemon(other, job); !number.empty()) return number;
  }
  return "";
}

}  // namespace

void JobNumbers::FillIn(pid_t pid, Placement& placement) {
  if (placement.job_sluid.empty()) return;
  const PodAndSluid key(placement.pod_uid, placement.job_sluid);
  const uint64_t now_ns = abi::BoottimeNs();
  std::unique_lock lock(mutex_);
  Answer answer = known_.contains(key) ? known_.at(key) : Answer();
  if (answer.number.empty() && (answer.asked_ns == 0 || now_ns >= answer.asked_ns + kRetryNs)) {
    lock.unlock();
    answer = {FindNumber(pid, placement), now_ns};
    lock.lock();
    if (known_.size() >= kMaxKnown) known_.clear();
    known_[key] = answer;
  }
  if (!answer.number.empty()) placement.job = answer.number;
}

}  // namespace rocprofd::daemon

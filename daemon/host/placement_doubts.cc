#include "daemon/host/placement_doubts.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include "base/files.h"
#include "daemon/host/kernel_files.h"
#include "daemon/host/process_memory.h"

namespace rocprofd::daemon {
namespace {

// The first path that has `word` in it, or else the first that is not the root.
std::string PathIn(const std::string& cgroups, const char* word) {
  std::string chosen = "/";
  for (const CgroupEntry& entry : SplitCgroups(cgroups)) {
    if (absl::StrContains(entry.path, word)) return entry.path;
    if (chosen == "/") chosen = entry.path;
  }
  return chosen;
}

}  // namespace

std::vector<std::string> DoubtsAboutPlacement(const ProcessIdentity& process,
                                              const std::string& kubelet_log_dir) {
  const Placement& placement = process.placement;
  const pid_t pid = process.id.pid;
  const std::string cgroups = ReadFile(ProcFile(pid, "cgroup")).value_or("");
  const std::string environment = ReadEnvironment(pid, process.tenant);
  std::vector<std::string> doubts;
  if (placement.job.empty() &&
      (FindVariable(environment, "SLURM_JOB_ID") || absl::StrContains(cgroups, "slurmstepd"))) {
    doubts.push_back(fmt::format(
        "seems to be of a Slurm job, but its cgroup {} names none, so --job misses it; set "
        "ProctrackType=proctrack/cgroup in slurm.conf",
        PathIn(cgroups, "slurm")));
  } else if (!placement.job_sluid.empty() && placement.job == placement.job_sluid) {
    doubts.push_back(fmt::format(
        "is of the Slurm job {}, whose number no slurmstepd in sight gives, so --job needs that "
        "SLUID and a --host; set CgroupJobIdPaths=yes in cgroup.conf",
        placement.job_sluid));
  }
  if (placement.pod_uid.empty() && (FindVariable(environment, "KUBERNETES_SERVICE_HOST") ||
                                    absl::StrContains(cgroups, "kubepods"))) {
    doubts.push_back(fmt::format(
        "seems to be in a pod, but its cgroup {} names none, so --pod misses it; leave the "
        "kubelet's cgroup-root at its default",
        PathIn(cgroups, "kubepods")));
  } else if (!placement.pod_uid.empty() && placement.pod_name.empty()) {
    doubts.push_back(fmt::format(
        "is in the pod {}, whose name is not in {}/pods, so --pod needs that uid; give the daemon "
        "the kubelet's logs with --kubelet-log-dir",
        placement.pod_uid, kubelet_log_dir));
  }
  return doubts;
}

}  // namespace rocprofd::daemon

// Where a scheduler has put a process, as its cgroup tells.
#pragma once

#include <string>
#include <string_view>

namespace rocprofd::daemon {

// What does not apply is empty.
struct Placement {
  // Slurm's number for it, or its SLUID for as long as the number is unknown.
  std::string job;
  std::string container_id;
  std::string pod_uid;
  std::string pod_name;
  std::string pod_namespace;
  std::string container_name;
  // Since 26.05, Slurm names a job's cgroup by this instead of its number.
  std::string job_sluid;

  bool operator==(const Placement&) const = default;
};

// `cgroups` is the text of /proc/PID/cgroup. Only the parts of a path that the node's administrator
// controls are believed: users and containers may name their own subtrees as they like. Slurm in a
// pod is believed too, since only a privileged pod can make cgroups.
Placement ParseCgroups(std::string_view cgroups);

}  // namespace rocprofd::daemon

// Where a scheduler has put a process, as its cgroup tells.
#pragma once

#include <string>
#include <string_view>

namespace rocprofd::daemon {

// What does not apply is empty.
struct Placement {
  std::string job;
  std::string container_id;
  std::string pod_uid;
  std::string pod_name;
  std::string pod_namespace;
  std::string container_name;

  bool operator==(const Placement&) const = default;
};

// `cgroups` is the text of /proc/PID/cgroup. Only the parts of a path that the node's administrator
// controls are believed: users and containers may name their own subtrees as they like.
Placement ParseCgroups(std::string_view cgroups);

}  // namespace rocprofd::daemon

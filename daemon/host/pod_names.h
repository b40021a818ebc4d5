// Finds the names of pods and their containers in the names of the kubelet's log files. Names never
// change, so it lists the folders only until it has found a container's. Any thread may use it.
// There is one for the daemon.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "daemon/host/placement.h"

namespace rocprofd::daemon {

class PodNames {
 public:
  explicit PodNames(std::string kubelet_log_dir) : log_dir_(std::move(kubelet_log_dir)) {}

  void FillIn(Placement& placement);

 private:
  using PodAndContainer = std::pair<std::string, std::string>;

  const std::string log_dir_;
  std::mutex mutex_;
  std::map<PodAndContainer, Placement> known_;
};

}  // namespace rocprofd::daemon

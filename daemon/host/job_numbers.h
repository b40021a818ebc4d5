// Finds the number of a Slurm job whose cgroup is named by its SLUID. The number cannot be worked
// out from that, but the job's slurmstepd has it in its title. It reads /proc, on any thread but
// the event loop's. There is one for the daemon.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "daemon/host/placement.h"

namespace rocprofd::daemon {

class JobNumbers {
 public:
  // `placement` is that of the process `pid`.
  void FillIn(pid_t pid, Placement& placement);

 private:
  struct Answer {
    std::string number;  // It is empty if none was found.
    uint64_t asked_ns = 0;
  };
  using PodAndSluid = std::pair<std::string, std::string>;

  std::mutex mutex_;
  std::map<PodAndSluid, Answer> known_;
};

}  // namespace rocprofd::daemon

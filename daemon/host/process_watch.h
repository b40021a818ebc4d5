// Learns how a process ends, although only its parent may wait for it. The daemon's Process owns
// it. Look() reads /proc, so it runs on a worker, and on one at a time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// What the kernel said of a process at one moment.
struct ProcessStatus {
  bool has_ended = false;
  bool is_exiting = false;
  bool was_replaced = false;  // An exec has replaced the program.
  // The status has the form that wait() gives.
  std::optional<int> wait_status;
  bool out_of_memory = false;
  bool has_driver_open = false;
  std::vector<uint32_t> gpu_ids;  // The GPUs with its queues, if Look() was asked for them.
};

class ProcessWatch {
 public:
  explicit ProcessWatch(const ProgramId& program) : program_(program) {}

  // Call it once while the process lives, and soon after its end: before Linux 6.15, the kernel
  // forgets the cause as soon as the parent has been told.
  ProcessStatus Look(bool with_gpus);

 private:
  void CountOomKills();

  const ProgramId program_;
  bool has_looked_ = false;
  UniqueFd pidfd_;
  std::optional<int> wait_status_;
  // The file in which the kernel counts the OOM killer's victims in the process's cgroup.
  std::string oom_file_;
  // The last two readings of that file, the older first. The killer counts a victim before that has
  // died.
  uint64_t oom_kills_[2] = {};
  uint64_t next_count_ns_ = 0;
};

}  // namespace rocprofd::daemon

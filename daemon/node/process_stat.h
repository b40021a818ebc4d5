#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace rocprofd::daemon {

// What /proc/PID/stat says.
struct ProcessStat {
  std::string name;
  char state = 0;
  bool exiting = false;  // This one thread.
  bool ended = false;    // All of them.
  pid_t parent = 0;
  uint64_t start_ticks = 0;
  std::optional<int> wait_status;
};

// Nothing once the process has been reaped.
std::optional<ProcessStat> ReadStat(pid_t pid);

}  // namespace rocprofd::daemon

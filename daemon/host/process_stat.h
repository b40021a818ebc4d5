// Reads a process's state and start time, on any thread but the event loop's.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>

namespace rocprofd::daemon {

struct ProcessId;

// What /proc/PID/stat says.
struct ProcessStat {
  std::string name;
  char state = 0;
  bool exiting = false;  // This one thread.
  bool ended = false;    // All of them.
  pid_t parent = 0;
  uint64_t start_ticks = 0;
  uint64_t stack_address = 0;  // 0 for a reader who may not know.
  std::optional<int> wait_status;
};

// Parses the `stat` file of a process or of one thread.
std::optional<ProcessStat> ParseStat(const std::string& text);

// Nothing once the process has been reaped.
std::optional<ProcessStat> ReadStat(pid_t pid);
// Nothing once the process has been reaped, even if its pid is in use again.
std::optional<ProcessStat> ReadStat(const ProcessId& process);

}  // namespace rocprofd::daemon

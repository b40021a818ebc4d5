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
  bool exiting = false;  // This one thread is exiting.
  bool ended = false;    // All the threads have ended.
  pid_t parent = 0;
  uint64_t start_ticks = 0;
  uint64_t stack_address = 0;  // The kernel shows 0 to a reader without the right to know.
  std::optional<int> wait_status;
};

// Parses the `stat` file of a process or of one thread.
std::optional<ProcessStat> ParseStat(const std::string& text);

// Returns nothing once the process has been reaped.
std::optional<ProcessStat> ReadStat(pid_t pid);
// Returns nothing once the process has been reaped, even if its pid is in use again.
std::optional<ProcessStat> ReadStat(const ProcessId& process);

}  // namespace rocprofd::daemon

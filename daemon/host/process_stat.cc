#include "daemon/host/process_stat.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <vector>

#include "base/files.h"
#include "daemon/host/identity.h"
#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {

std::optional<ProcessStat> ParseStat(const std::string& text) {
  // Fields are counted from the field after the name, which may itself hold spaces and parentheses.
  constexpr size_t kState = 0, kParent = 1, kFlags = 6, kThreads = 17, kStartTime = 19,
                   kStackStart = 25, kWaitChannel = 32, kExitCode = 49;
  constexpr uint32_t kExitingFlag = 0x4;
  const size_t open = text.find('('), close = text.rfind(") ");
  if (open == std::string::npos || close == std::string::npos) return std::nullopt;
  const std::vector<std::string> fields = absl::StrSplit(text.substr(close + 2), ' ');
  ProcessStat stat{text.substr(open + 1, close - open - 1)};
  uint32_t flags = 0;
  if (fields.size() <= kStartTime || !absl::SimpleAtoi(fields[kParent], &stat.parent) ||
      !absl::SimpleAtoi(fields[kFlags], &flags) ||
      !absl::SimpleAtoi(fields[kStartTime], &stat.start_ticks)) {
    return std::nullopt;
  }
  stat.state = fields[kState][0];
  stat.exiting = (flags & kExitingFlag) != 0;
  stat.ended = stat.state == 'Z' && fields[kThreads] == "1";

  auto number = [&](size_t field) {
    uint64_t value = 0;
    return field < fields.size() && absl::SimpleAtoi(fields[field], &value) ? value : 0;
  };
  stat.stack_address = number(kStackStart);
  // The kernel shows both fields as 0 to a reader without the right to know.
  if (stat.exiting && (number(kExitCode) != 0 || number(kWaitChannel) != 0)) {
    stat.wait_status = number(kExitCode);
  }
  return stat;
}

std::optional<ProcessStat> ReadStat(pid_t pid) {
  return ParseStat(ReadFile(ProcFile(pid, "stat")).value_or(""));
}

std::optional<ProcessStat> ReadStat(const ProcessId& process) {
  std::optional<ProcessStat> stat = ReadStat(process.pid);
  if (stat && stat->start_ticks != process.start_ticks) stat.reset();
  return stat;
}

}  // namespace rocprofd::daemon

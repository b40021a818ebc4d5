#include "daemon/node/kernel_files.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"

namespace rocprofd::daemon {

std::string ProcFile(pid_t pid, std::string_view name) {
  return fmt::format("/proc/{}/{}", pid, name);
}

std::string KfdFile(pid_t pid, std::string_view name) {
  return fmt::format("{}/{}/{}", kKfdProcesses, pid, name);
}

std::optional<int64_t> ReadNumber(const std::string& path) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(ReadFile(path).value_or(""), &number)) return std::nullopt;
  return number;
}

std::vector<std::string> NamesIn(const std::string& directory) {
  return ListDirectory(directory).value_or(std::vector<std::string>());
}

std::vector<uint32_t> NumbersIn(const std::string& directory) {
  std::vector<uint32_t> numbers;
  for (const std::string& name : NamesIn(directory)) {
    if (uint32_t number = 0; absl::SimpleAtoi(name, &number)) numbers.push_back(number);
  }
  std::ranges::sort(numbers);
  return numbers;
}

}  // namespace rocprofd::daemon

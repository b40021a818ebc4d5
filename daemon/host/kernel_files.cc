#include "daemon/host/kernel_files.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"

namespace rocprofd::daemon {

std::string ProcFile(pid_t pid, std::string_view name) {
  return fmt::format("/proc/{}/{}", pid, name);
}

std::string KfdFile(pid_t pid, std::string_view name) {
  return fmt::format("{}/{}/{}", kKfdProcesses, pid, name);
}

std::vector<CgroupEntry> SplitCgroups(std::string_view text) {
  std::vector<CgroupEntry> entries;
  for (const absl::string_view line : absl::StrSplit(ToAbsl(text), '\n')) {
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3) entries.push_back({fields[1], fields[2]});
  }
  return entries;
}

std::vector<std::string> MemoryCgroupFiles(pid_t pid, std::string_view name,
                                           std::string_view name_in_version_1) {
  const std::string cgroups = ReadFile(ProcFile(pid, "cgroup")).value_or("");
  std::string mount = "/sys/fs/cgroup";
  std::filesystem::path cgroup;
  for (const CgroupEntry& entry : SplitCgroups(cgroups)) {
    if (!entry.controllers.empty() && entry.controllers != "memory") continue;
    cgroup = entry.path;
    if (entry.controllers.empty()) continue;
    mount += "/memory";  // Version 1 has the controller.
    name = name_in_version_1;
    break;
  }
  // In a cgroup namespace, the root is the container's own.
  std::vector<std::string> files;
  for (;; cgroup = cgroup.parent_path()) {
    std::string file = mount + (cgroup / name).string();
    if (access(file.c_str(), R_OK) == 0) files.push_back(std::move(file));
    if (!cgroup.has_relative_path()) return files;
  }
}

std::optional<int64_t> ReadNumber(const std::string& path) {
  int64_t number = 0;
  if (!absl::SimpleAtoi(ReadFile(path).value_or(""), &number)) return std::nullopt;
  return number;
}

std::string ReadLink(const std::string& path) {
  std::error_code unreadable;
  return std::filesystem::read_symlink(path, unreadable);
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

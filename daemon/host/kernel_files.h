// Reads /proc and /sys, where a file that has just gone is no error.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rocprofd::daemon {

// This directory has a folder for each process that has the GPU driver open.
inline constexpr char kKfdProcesses[] = "/sys/class/kfd/kfd/proc";

// The paths of what the kernel, and the GPU driver, say of a process.
std::string ProcFile(pid_t pid, std::string_view name);
std::string KfdFile(pid_t pid, std::string_view name);

// One line of /proc/PID/cgroup.
struct CgroupEntry {
  std::string controllers;  // Cgroup v2 names none.
  std::string path;
};

std::vector<CgroupEntry> SplitCgroups(std::string_view text);

// The readable files of that name in a process's memory cgroup and its ancestors, the nearest
// first.
std::vector<std::string> MemoryCgroupFiles(pid_t pid, std::string_view name,
                                           std::string_view name_in_version_1);

// Reads a file that holds one decimal number.
std::optional<int64_t> ReadNumber(const std::string& path);

// Returns the target of a symbolic link, or an empty string if the link cannot be read.
std::string ReadLink(const std::string& path);

// Returns the names in a directory, or none if it cannot be listed.
std::vector<std::string> NamesIn(const std::string& directory);
// Returns the names that are numbers, in numerical order.
std::vector<uint32_t> NumbersIn(const std::string& directory);

}  // namespace rocprofd::daemon

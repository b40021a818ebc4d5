#include "daemon/host/node_limits.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {
namespace {

// The ledger does not count gRPC's buffers or the heap's slack, so a cgroup's limit needs a margin.
uint64_t DefaultMemoryLimit() {
  uint64_t limit = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize() / 4;
  for (const std::string& file :
       MemoryCgroupFiles(getpid(), "memory.max", "memory.limit_in_bytes")) {
    if (const auto bytes = ReadNumber(file)) limit = std::min<uint64_t>(limit, *bytes / 2);
  }
  return limit;
}

// Jobs and the system's logs may share the file system, so the daemon leaves them half of what is
// not theirs already.
uint64_t DefaultDiskLimit(const std::string& state_dir) {
  struct statvfs disk {};
  if (statvfs(state_dir.c_str(), &disk) != 0 || disk.f_blocks == 0) return ~uint64_t{0};
  uint64_t ours = 0;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(state_dir, error), end;
       !error && entry != end; entry.increment(error)) {
    std::error_code not_a_file;
    if (const uint64_t size = entry->file_size(not_a_file); !not_a_file) ours += size;
  }
  return (uint64_t{disk.f_bavail} * disk.f_frsize + ours) / 2;
}

}  // namespace

NodeLimits ChooseNodeLimits(const Options& options) {
  NodeLimits limits = options.node_limits;
  if (limits.memory_bytes == 0) limits.memory_bytes = DefaultMemoryLimit();
  if (limits.disk_bytes == 0) limits.disk_bytes = DefaultDiskLimit(options.state_dir);
  return limits;
}

}  // namespace rocprofd::daemon

#include "daemon/host/process_memory.h"

#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/files.h"
#include "daemon/host/kernel_files.h"
#include "daemon/runtime/timed_read.h"

namespace rocprofd::daemon {
namespace {

// Each hung read holds a thread.
constexpr int kMaxHungReadsPerTenant = 16;

constexpr size_t kMaxEnvironmentBytes = 256 * kKB;
constexpr uint64_t kEnvironmentTimeoutNs = 400 * kMillisecond;

class HungReads {
 public:
  bool MustSkip(const std::string& path, const Tenant& tenant) {
    const std::lock_guard lock(mutex_);
    std::erase_if(by_path_, [](const auto& entry) { return IsReadyWithin(entry.second.read, 0); });
    return by_path_.contains(path) || std::ranges::count_if(by_path_, [&](const auto& entry) {
                                        return entry.second.tenant.SharesLimitsWith(tenant);
                                      }) >= kMaxHungReadsPerTenant;
  }

  void Add(const std::string& path, const Tenant& tenant, std::future<std::string> read) {
    const std::lock_guard lock(mutex_);
    by_path_.emplace(path, Read{tenant, std::move(read)});
  }

 private:
  struct Read {
    Tenant tenant;
    std::future<std::string> read;
  };

  std::mutex mutex_;
  std::multimap<std::string, Read> by_path_;
};

}  // namespace

std::string ReadProcessMemory(const std::string& path, const Tenant& owner, size_t limit,
                              uint64_t timeout_ns) {
  // The list is never destroyed, since threads that nobody joins read processes too.
  static auto* const kHung = new HungReads;
  if (kHung->MustSkip(path, owner)) return "";
  auto read = StartDetached([=] { return ReadFile(path, limit).value_or(""); });
  if (IsReadyWithin(read, timeout_ns)) return read.get();
  if (read.valid()) kHung->Add(path, owner, std::move(read));
  return "";
}

std::string ReadEnvironment(pid_t pid, const Tenant& owner) {
  return ReadProcessMemory(ProcFile(pid, "environ"), owner, kMaxEnvironmentBytes,
                           kEnvironmentTimeoutNs);
}

std::optional<std::string> FindVariable(const std::string& environment, const std::string& name) {
  const std::string prefix = name + "=";
  for (absl::string_view entry : absl::StrSplit(environment, '\0')) {
    if (absl::ConsumePrefix(&entry, prefix)) return std::string(entry);
  }
  return std::nullopt;
}

}  // namespace rocprofd::daemon

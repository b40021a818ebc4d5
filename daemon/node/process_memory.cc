#include "daemon/node/process_memory.h"

#include <future>
#include <map>
#include <mutex>

#include "base/files.h"
#include "daemon/patient.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kAvoidanceNs = 60 * kSecond;

// The tenants who have made a reader wait.
class Avoided {
 public:
  bool Has(const Tenant& tenant) {
    const std::lock_guard lock(mutex_);
    std::erase_if(by_account_, [](const auto& entry) {
      return entry.second.until_ns <= abi::BoottimeNs() && ArrivesWithin(entry.second.read, 0);
    });
    return by_account_.contains(tenant.account());
  }

  void Add(const Tenant& tenant, std::future<std::string> read) {
    const std::lock_guard lock(mutex_);
    by_account_[tenant.account()] = {abi::BoottimeNs() + kAvoidanceNs, std::move(read)};
  }

 private:
  struct Delay {
    uint64_t until_ns = 0;
    std::future<std::string> read;
  };

  std::mutex mutex_;
  std::map<std::string, Delay> by_account_;
};

}  // namespace

std::string ReadProcessMemory(const std::string& path, const Tenant& owner, size_t limit,
                              uint64_t patience_ns) {
  static Avoided avoided;
  if (avoided.Has(owner)) return "";
  auto read = StartDetached([=] { return ReadFile(path, limit).value_or(""); });
  if (ArrivesWithin(read, patience_ns)) return read.get();
  if (read.valid()) avoided.Add(owner, std::move(read));
  return "";
}

}  // namespace rocprofd::daemon

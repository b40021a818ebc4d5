#include "daemon/node/process_memory.h"

#include <future>
#include <map>
#include <mutex>
#include <thread>

#include "base/files.h"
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
      return entry.second.until_ns <= abi::BoottimeNs() &&
             entry.second.read.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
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
  std::packaged_task<std::string()> task([=] { return ReadFile(path, limit).value_or(""); });
  std::future<std::string> read = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error&) {
    return "";  // At the limit of threads or of memory.
  }
  if (read.wait_for(std::chrono::nanoseconds(patience_ns)) == std::future_status::ready) {
    return read.get();
  }
  avoided.Add(owner, std::move(read));
  return "";
}

}  // namespace rocprofd::daemon

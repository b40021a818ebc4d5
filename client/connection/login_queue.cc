#include "client/connection/login_queue.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "base/units.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::client {
namespace {

// That leaves room for other people's logins.
constexpr size_t kAtOnce = 8;
// A login that takes longer is past the jump host, and waits for a node that may be down.
constexpr uint64_t kTurnNs = 2 * kSecond;

}  // namespace

LoginQueue& LoginQueue::Of(const std::string& server) {
  static std::mutex mutex;
  static auto& queues = *new std::map<std::string, LoginQueue>;
  const std::scoped_lock lock(mutex);
  return queues[server];
}

LoginQueue::Turn::Turn(LoginQueue& queue, uint64_t deadline_ns, uint64_t patience_ns)
    : queue_(queue) {
  const uint64_t asked_ns = abi::BoottimeNs();
  std::unique_lock lock(queue.mutex_);
  for (std::list<uint64_t>& began_ns = queue.began_ns_;;) {
    const uint64_t now_ns = abi::BoottimeNs();
    const uint64_t free_ns =
        began_ns.size() < kAtOnce ? 0 : *std::prev(began_ns.end(), kAtOnce) + kTurnNs;
    if (now_ns >= free_ns) {
      place_ = began_ns.insert(began_ns.end(), now_ns);
      has_come_ = true;
      return;
    }
    const uint64_t last_ns =
        std::min(deadline_ns, std::max(asked_ns, queue.succeeded_ns_) + patience_ns);
    if (now_ns >= last_ns) return;
    queue.changed_.wait_for(lock, std::chrono::nanoseconds(std::min(free_ns, last_ns) - now_ns));
  }
}

LoginQueue::Turn::~Turn() {
  if (!has_come_) return;
  const std::scoped_lock lock(queue_.mutex_);
  queue_.began_ns_.erase(place_);
  queue_.changed_.notify_one();
}

void LoginQueue::Turn::NoteSuccess() {
  const std::scoped_lock lock(queue_.mutex_);
  queue_.succeeded_ns_ = abi::BoottimeNs();
}

}  // namespace rocprofd::client

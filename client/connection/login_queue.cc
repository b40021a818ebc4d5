#include "client/connection/login_queue.h"

#include <algorithm>
#include <chrono>
#include <map>

#include "base/units.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::client {
namespace {

// A login stops counting after this time, by which it is past the jump host and is waiting for a
// node that may be down.
constexpr uint64_t kMaxSlotNs = 2 * kSecond;

}  // namespace

LoginQueue& LoginQueue::Of(const std::string& server) {
  static std::mutex mutex;
  static auto& queues = *new std::map<std::string, LoginQueue>;
  const std::scoped_lock lock(mutex);
  return queues[server];
}

LoginQueue::Slot::Slot(LoginQueue& queue, uint64_t deadline_ns, uint64_t stall_timeout_ns)
    : queue_(queue) {
  const uint64_t asked_ns = abi::BoottimeNs();
  std::unique_lock lock(queue.mutex_);
  for (std::list<uint64_t>& began_ns = queue.began_ns_;;) {
    const uint64_t now_ns = abi::BoottimeNs();
    const uint64_t free_ns =
        began_ns.size() < kMaxAtOnce ? 0 : *std::prev(began_ns.end(), kMaxAtOnce) + kMaxSlotNs;
    if (now_ns >= free_ns) {
      place_ = began_ns.insert(began_ns.end(), now_ns);
      is_granted_ = true;
      return;
    }
    const uint64_t last_ns =
        std::min(deadline_ns, std::max(asked_ns, queue.succeeded_ns_) + stall_timeout_ns);
    if (now_ns >= last_ns) return;
    queue.changed_.wait_for(lock, std::chrono::nanoseconds(std::min(free_ns, last_ns) - now_ns));
  }
}

LoginQueue::Slot::~Slot() {
  if (!is_granted_) return;
  const std::scoped_lock lock(queue_.mutex_);
  queue_.began_ns_.erase(place_);
  queue_.changed_.notify_one();
}

void LoginQueue::Slot::NoteSuccess() {
  const std::scoped_lock lock(queue_.mutex_);
  queue_.succeeded_ns_ = abi::BoottimeNs();
}

}  // namespace rocprofd::client

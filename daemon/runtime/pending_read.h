// The result of a read that a worker does, and that may never end. Any thread but the event loop's
// may own it.
#pragma once

#include <future>
#include <memory>

#include "base/status.h"
#include "daemon/runtime/clock.h"
#include "daemon/runtime/timed_read.h"
#include "daemon/runtime/workers.h"

namespace rocprofd::daemon {

template <typename Value>
class PendingRead {
 public:
  // `read` may outlive this object. It is not begun after `deadline_ns`.
  template <typename Function>
  PendingRead(const Workers::Queue& queue, uint64_t deadline_ns, Function read)
      : deadline_ns_(deadline_ns) {
    queue([promise = promise_, deadline_ns, read = std::move(read)] {
      if (abi::BoottimeNs() < deadline_ns) promise->set_value(read());
    });
  }

  // Waits until the deadline at most. Call it only once.
  absl::StatusOr<Value> Await() {
    auto result = promise_->get_future();
    if (IsReadyWithin(result, Before(deadline_ns_, abi::BoottimeNs()))) return result.get();
    return absl::DeadlineExceededError("reading it took too long");
  }

 private:
  using Promise = std::promise<absl::StatusOr<Value>>;

  std::shared_ptr<Promise> promise_ = std::make_shared<Promise>();
  uint64_t deadline_ns_;
};

}  // namespace rocprofd::daemon

// Reading from a source that can block for ever, as a hung GPU's driver or a directory service can.
#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <system_error>
#include <thread>
#include <type_traits>
#include <utility>

namespace rocprofd::daemon {

// Runs `read` on a thread that nobody joins, so that it cannot keep the daemon from stopping. The
// future is not valid() if no thread could be started.
template <typename Function>
std::future<std::invoke_result_t<Function>> StartDetached(Function read) {
  std::packaged_task<std::invoke_result_t<Function>()> task(std::move(read));
  auto reading = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error&) {
    return {};
  }
  return reading;
}

template <typename Future>
bool IsReadyWithin(const Future& reading, uint64_t timeout_ns) {
  return reading.valid() &&
         reading.wait_for(std::chrono::nanoseconds(timeout_ns)) == std::future_status::ready;
}

// Keeps the last value of a source that can block. A source that hangs costs one thread, however
// often it is asked.
template <typename Value>
class CachedWithTimeout {
 public:
  explicit CachedWithTimeout(Value first = {}) : value_(std::move(first)) {}

  // Runs `read`, unless an earlier one is still running, and waits for at most `timeout_ns`.
  // `read` may outlive this object.
  template <typename Function>
  void Refresh(Function read, uint64_t timeout_ns) {
    if (!reading_.valid()) reading_ = StartDetached(std::move(read));
    if (IsReadyWithin(reading_, timeout_ns)) value_ = reading_.get();
  }

  const Value& value() const { return value_; }

 private:
  std::future<Value> reading_;
  Value value_;
};

}  // namespace rocprofd::daemon

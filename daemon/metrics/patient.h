#pragma once

#include <chrono>
#include <cstdint>
#include <future>
#include <thread>
#include <utility>

namespace rocprofd::daemon {

// A value whose source can block for ever, as a hung GPU's driver or a directory service can. That
// costs one thread however often it is asked.
template <typename Value>
class Patient {
 public:
  explicit Patient(Value first = {}) : value_(std::move(first)) {}

  // Runs `read`, unless an earlier one is still running, and waits for at most `patience_ns`. False
  // if value() is therefore old. `read` may outlive this object.
  template <typename Function>
  bool Refresh(Function read, uint64_t patience_ns) {
    if (!reading_.valid()) {
      std::packaged_task<Value()> task(std::move(read));
      reading_ = task.get_future();
      std::thread(std::move(task)).detach();  // Joining it could keep the daemon from stopping.
    }
    if (reading_.wait_for(std::chrono::nanoseconds(patience_ns)) != std::future_status::ready) {
      return false;
    }
    value_ = reading_.get();
    return true;
  }

  const Value& value() const { return value_; }

 private:
  std::future<Value> reading_;
  Value value_;
};

}  // namespace rocprofd::daemon

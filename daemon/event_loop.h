#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <future>
#include <mutex>
#include <vector>

#include "base/unique_fd.h"

namespace rocprofd::daemon {

// What a Tick() returns when it has nothing more to do.
inline constexpr uint64_t kNever = ~uint64_t{0};

// The one thread that owns producers and sessions, so that neither needs a lock. Other threads
// reach them through Post() and Call().
class EventLoop {
 public:
  using Task = std::function<void()>;
  // Does what is due at `now_ns`, and returns when it next needs to run.
  using Tick = std::function<uint64_t(uint64_t now_ns)>;

  EventLoop();

  // Runs `task` while `fd` has any of the epoll `events`, or has hung up.
  void Watch(int fd, uint32_t events, Task task);
  void Unwatch(int fd);

  // Runs until Quit(). `tick` runs after every round of events, and at the time that it asks for.
  void Run(const Tick& tick);
  void Quit() { quit_ = true; }

  // These two are for any thread.
  void Post(Task task);
  template <typename Function>
  auto Call(Function function) {
    const auto task =
        std::make_shared<std::packaged_task<decltype(function())()>>(std::move(function));
    Post([task] { (*task)(); });
    return task->get_future().get();
  }

 private:
  void RunPosted();

  UniqueFd epoll_;
  UniqueFd wake_;
  absl::flat_hash_map<int, Task> watchers_;
  bool quit_ = false;
  std::mutex mutex_;
  std::vector<Task> posted_;
};

}  // namespace rocprofd::daemon

// The thread that owns processes and sessions, so that neither needs a lock. main() owns it. Other
// threads reach it through Post() and Call(), and it reaches them through Offload().
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/unique_fd.h"
#include "daemon/runtime/clock.h"
#include "daemon/runtime/workers.h"

namespace rocprofd::daemon {

// An object that offloads work has a Lifetime as a member. Once that is destroyed, the work's
// results are dropped, and work that has not begun is skipped.
class Lifetime {
 public:
  Lifetime() = default;
  Lifetime(const Lifetime&) = delete;
  Lifetime& operator=(const Lifetime&) = delete;

  std::weak_ptr<void> watch() const { return alive_; }

 private:
  const std::shared_ptr<void> alive_ = std::make_shared<bool>();
};

class EventLoop {
 public:
  using Task = std::function<void()>;
  // Does what is due at `now_ns`, and returns when it next needs to run.
  using Tick = std::function<uint64_t(uint64_t now_ns)>;

  explicit EventLoop(const Clock& clock);

  const Clock& clock() const { return clock_; }
  uint64_t NowNs() const { return clock_.NowNs(); }

  // Runs `task` while `fd` has any of the epoll `events`, or has hung up.
  void Watch(int fd, uint32_t events, Task task);
  void Unwatch(int fd);

  // Runs until Quit(). `tick` runs after every round of events, and at the time that it asks for.
  void Run(const Tick& tick);
  void Quit() { quit_ = true; }

  // Runs `work` in a queue of the workers, and then `done` with its result on the loop. `work` may
  // hang past the daemon's end, so it must own all that it uses.
  template <typename Work, typename Done>
  void Offload(const std::string& queue, const Lifetime& owner, Work work, Done done) {
    const auto result = std::make_shared<std::optional<decltype(work())>>();
    StartOffload(
        queue, owner, [result, work = std::move(work)]() mutable { result->emplace(work()); },
        [result, done = std::move(done)]() mutable { done(**std::move(result)); });
  }

  // Any thread may call the remaining methods.
  Workers& workers() { return workers_; }
  void Post(Task task) { inbox_->Post(std::move(task)); }
  template <typename Function>
  auto Call(Function function) {
    return PostAndWait([this](Task task) { Post(std::move(task)); }, std::move(function));
  }

 private:
  // The workers share the inbox, since one may finish after the loop has gone.
  struct Inbox {
    void Post(Task task);

    UniqueFd wake;
    std::mutex mutex;
    std::vector<Task> tasks;
  };

  void StartOffload(const std::string& queue, const Lifetime& owner, Task work, Task done);
  void RunPosted();

  const Clock& clock_;
  const UniqueFd epoll_;
  const std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  absl::flat_hash_map<int, Task> watchers_;
  // Continuations stay here, so that what they hold is destroyed on the loop's thread.
  absl::flat_hash_map<uint64_t, Task> continuations_;
  uint64_t last_offload_ = 0;
  bool quit_ = false;
  Workers workers_{Workers::AtEnd::kAbandon};
};

}  // namespace rocprofd::daemon

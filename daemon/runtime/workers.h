// Threads for work that may block or take long, such as writing to disk, reading /proc or matching
// a regular expression. Whoever needs them owns them, and any thread may post to them.
//
// Tasks go into named queues. A queue runs its tasks in order, one at a time, and no queue waits
// for another. So with a queue for each tenant, one whose task hangs delays only their own work.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>

namespace rocprofd::daemon {

// Has `post` run `function` on another thread, and waits for the result.
template <typename Post, typename Function>
auto PostAndWait(Post post, Function function) {
  const auto task =
      std::make_shared<std::packaged_task<decltype(function())()>>(std::move(function));
  post([task] { (*task)(); });
  return task->get_future().get();
}

class Workers {
 public:
  using Task = std::function<void()>;
  // Posts to one queue. It may outlive the Workers, and then does nothing.
  using Queue = std::function<void(Task)>;

  enum class AtEnd {
    kFinish,   // The destructor waits for every task.
    kAbandon,  // The destructor drops waiting tasks. Running ones must own all they use.
  };

  explicit Workers(AtEnd at_end = AtEnd::kFinish);
  ~Workers();

  void Post(const std::string& queue, Task task);
  Queue QueueNamed(std::string name);
  // Runs `function` in that queue, and waits for the result.
  template <typename Function>
  auto Call(const std::string& queue, Function function) {
    return PostAndWait([&](Task task) { Post(queue, std::move(task)); }, std::move(function));
  }

 private:
  class State;

  const AtEnd at_end_;
  const std::shared_ptr<State> state_;
};

}  // namespace rocprofd::daemon

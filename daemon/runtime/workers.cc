#include "daemon/runtime/workers.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

namespace rocprofd::daemon {
namespace {

constexpr std::chrono::seconds kIdleTimeout(1);

}  // namespace

// The threads share the state, since nobody joins a thread that may hang.
class Workers::State : public std::enable_shared_from_this<State> {
 public:
  void Post(const std::string& name, Task task) {
    const std::lock_guard lock(mutex_);
    if (has_ended_) return;
    const auto [queue, is_new] = queues_.try_emplace(name);
    queue->second.push_back(std::move(task));
    if (!is_new) return;
    unclaimed_.push_back(queue);
    if (unclaimed_.size() > idle_threads_) StartThreadLocked();
    posted_.notify_one();
  }

  void Start() {
    const std::lock_guard lock(mutex_);
    StartThreadLocked();
  }

  void End(AtEnd at_end) {
    std::unique_lock lock(mutex_);
    if (at_end == AtEnd::kFinish) drained_.wait(lock, [&] { return queues_.empty(); });
    has_ended_ = true;
    posted_.notify_all();
  }

 private:
  using Queues = std::map<std::string, std::deque<Task>>;

  // At the limit of threads, the queue waits for one of those that exist.
  void StartThreadLocked() {
    try {
      std::thread(&State::Run, shared_from_this()).detach();
    } catch (const std::system_error&) {
      return;
    }
    ++threads_;
    ++idle_threads_;
  }

  void Run() {
    pthread_setname_np(pthread_self(), "worker");
    std::unique_lock lock(mutex_);
    auto is_needed = [&] { return has_ended_ || !unclaimed_.empty(); };
    for (;;) {
      if (threads_ == 1) posted_.wait(lock, is_needed);
      const bool was_needed = posted_.wait_for(lock, kIdleTimeout, is_needed);
      if (has_ended_ || (!was_needed && threads_ > 1)) break;
      if (was_needed) RunQueue(lock);
    }
    --threads_;
    --idle_threads_;
  }

  void RunQueue(std::unique_lock<std::mutex>& lock) {
    const Queues::iterator queue = unclaimed_.front();
    unclaimed_.pop_front();
    --idle_threads_;
    for (std::deque<Task>& tasks = queue->second; !tasks.empty() && !has_ended_;) {
      Task task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
    }
    ++idle_threads_;
    if (has_ended_) return;
    queues_.erase(queue);
    if (queues_.empty()) drained_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable drained_;
  Queues queues_;  // A queue exists while it has a task waiting or running.
  std::deque<Queues::iterator> unclaimed_;
  size_t threads_ = 0;
  size_t idle_threads_ = 0;
  bool has_ended_ = false;
};

Workers::Workers(AtEnd at_end) : at_end_(at_end), state_(std::make_shared<State>()) {
  state_->Start();
}

Workers::~Workers() { state_->End(at_end_); }

void Workers::Post(const std::string& queue, Task task) { state_->Post(queue, std::move(task)); }

Workers::Queue Workers::QueueNamed(std::string name) {
  return
      [state = state_, name = std::move(name)](Task task) { state->Post(name, std::move(task)); };
}

}  // namespace rocprofd::daemon

#include "daemon/runtime/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "base/units.h"

namespace rocprofd::daemon {

EventLoop::EventLoop(const Clock& clock) : clock_(clock), epoll_(epoll_create1(EPOLL_CLOEXEC)) {
  inbox_->wake = UniqueFd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  Watch(inbox_->wake.get(), EPOLLIN, [this] { RunPosted(); });
}

void EventLoop::Watch(int fd, uint32_t events, Task task) {
  epoll_event event{.events = events, .data = {.fd = fd}};
  epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event);
  watchers_[fd] = std::move(task);
}

void EventLoop::Unwatch(int fd) {
  epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, fd, nullptr);
  watchers_.erase(fd);
}

void EventLoop::Run(const Tick& tick) {
  for (quit_ = false;;) {
    const uint64_t due = tick(NowNs());
    if (quit_) return;
    const uint64_t wait_ns = std::min(Before(due, NowNs()), 3600 * kSecond);
    // Events are taken one at a time, since a task may close another's descriptor, and a third
    // reuse its number.
    epoll_event event;
    if (epoll_wait(epoll_.get(), &event, 1, (wait_ns + kMillisecond - 1) / kMillisecond) != 1)
      continue;
    if (const auto watcher = watchers_.find(int{event.data.fd}); watcher != watchers_.end()) {
      const Task task = watcher->second;  // It may unwatch itself.
      task();
    }
  }
}

void EventLoop::Inbox::Post(Task task) {
  {
    const std::lock_guard lock(mutex);
    tasks.push_back(std::move(task));
  }
  eventfd_write(wake.get(), 1);
}

void EventLoop::StartOffload(const std::string& queue, const Lifetime& owner, Task work,
                             Task done) {
  const uint64_t id = ++last_offload_;
  continuations_[id] = std::move(done);
  workers_.Post(queue, [this, id, inbox = inbox_, alive = owner.watch(), work = std::move(work)] {
    if (!alive.expired()) work();
    inbox->Post([this, id, alive] {
      const auto continuation = continuations_.extract(id);
      if (!alive.expired()) continuation.mapped()();
    });
  });
}

void EventLoop::RunPosted() {
  eventfd_t count = 0;
  eventfd_read(inbox_->wake.get(), &count);
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(inbox_->mutex);
    tasks.swap(inbox_->tasks);
  }
  for (const Task& task : tasks) task();
}

}  // namespace rocprofd::daemon

#include "daemon/event_loop.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <algorithm>

#include "base/units.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {

EventLoop::EventLoop()
    : epoll_(epoll_create1(EPOLL_CLOEXEC)), wake_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  Watch(wake_.get(), EPOLLIN, [this] { RunPosted(); });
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
    const uint64_t due = tick(abi::BoottimeNs());
    if (quit_) return;
    const uint64_t wait_ns = std::min(due - std::min(due, abi::BoottimeNs()), 3600 * kSecond);
    // One at a time: a task may close another's descriptor, and a third reuse its number.
    epoll_event event;
    if (epoll_wait(epoll_.get(), &event, 1, (wait_ns + kMillisecond - 1) / kMillisecond) != 1)
      continue;
    if (const auto watcher = watchers_.find(int{event.data.fd}); watcher != watchers_.end()) {
      const Task task = watcher->second;  // It may unwatch itself.
      task();
    }
  }
}

void EventLoop::Post(Task task) {
  const std::lock_guard lock(mutex_);
  posted_.push_back(std::move(task));
  eventfd_write(wake_.get(), 1);
}

void EventLoop::RunPosted() {
  std::vector<Task> tasks;
  {
    const std::lock_guard lock(mutex_);
    eventfd_t count = 0;
    eventfd_read(wake_.get(), &count);
    tasks.swap(posted_);
  }
  for (const Task& task : tasks) task();
}

}  // namespace rocprofd::daemon

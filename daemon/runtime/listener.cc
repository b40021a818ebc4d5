#include "daemon/runtime/listener.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <cerrno>

#include "base/files.h"
#include "base/units.h"
#include "daemon/runtime/log.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

// A flood of connections holds the loop for this long at a time.
constexpr uint64_t kTurnNs = 500 * kMicrosecond;
constexpr itimerspec kPause{.it_value = {.tv_nsec = 100 * kMillisecond}};

}  // namespace

Listener::Listener(EventLoop& loop, UniqueFd socket, Accept accept)
    : loop_(loop),
      socket_(std::move(socket)),
      accept_(std::move(accept)),
      pause_timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) {
  Listen();
}

Listener::~Listener() {
  loop_.Unwatch(socket_.get());
  loop_.Unwatch(pause_timer_.get());
}

void Listener::Listen() {
  loop_.Unwatch(pause_timer_.get());
  loop_.Watch(socket_.get(), EPOLLIN, [this] { AcceptSome(); });
}

void Listener::AcceptSome() {
  const uint64_t until_ns = abi::BoottimeNs() + kTurnNs;
  do {
    UniqueFd connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!connection) {
      if (errno != EAGAIN && errno != ECONNABORTED) return Pause();
      has_warned_ = false;
      return;
    }
    accept_(std::move(connection));
  } while (abi::BoottimeNs() < until_ns);
}

// Without a descriptor or memory for it, the connection stays queued, and the loop would spin.
void Listener::Pause() {
  if (!std::exchange(has_warned_, true)) {
    LogWarning(MessageOf(ErrnoStatus("new connections have to wait")));
  }
  loop_.Unwatch(socket_.get());
  timerfd_settime(pause_timer_.get(), 0, &kPause, nullptr);
  loop_.Watch(pause_timer_.get(), EPOLLIN, [this] { Listen(); });
}

}  // namespace rocprofd::daemon

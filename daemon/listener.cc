#include "daemon/listener.h"

#include <sys/epoll.h>
#include <sys/socket.h>

namespace rocprofd::daemon {

Listener::Listener(EventLoop& loop, UniqueFd socket, Accept accept)
    : loop_(loop), socket_(std::move(socket)), accept_(std::move(accept)) {
  // Edge-triggered, so that running out of descriptors does not make the loop spin.
  loop_.Watch(socket_.get(), EPOLLIN | EPOLLET, [this] { AcceptAll(); });
}

Listener::~Listener() { loop_.Unwatch(socket_.get()); }

void Listener::AcceptAll() {
  while (
      UniqueFd connection{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    accept_(std::move(connection));
  }
}

Listener::Accept WithIdentity(std::function<void(UniqueFd, ProcessIdentity)> accept,
                              std::function<void(pid_t, uid_t)> missed) {
  return [accept = std::move(accept), missed = std::move(missed)](UniqueFd connection) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    if (credentials.pid == 0) return;  // It lies outside our PID namespace.
    if (absl::StatusOr<ProcessIdentity> peer = IdentifyPeer(credentials); peer.ok()) {
      accept(std::move(connection), *std::move(peer));
    } else if (missed) {
      missed(credentials.pid, credentials.uid);
    }
  };
}

}  // namespace rocprofd::daemon

#include "daemon/listener.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/files.h"
#include "base/unix_socket.h"

namespace rocprofd::daemon {

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(EventLoop& loop, const std::string& path,
                                                         int type, Handlers handlers) {
  ASSIGN_OR_RETURN(const sockaddr_un address, UnixAddress(path));
  UniqueFd fd(socket(AF_UNIX, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  unlink(path.c_str());
  if (!fd || bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      chmod(path.c_str(), 0666) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    return ErrnoStatus("cannot listen on " + path);
  }
  return std::unique_ptr<Listener>(new Listener(loop, path, std::move(fd), std::move(handlers)));
}

Listener::Listener(EventLoop& loop, std::string path, UniqueFd socket, Handlers handlers)
    : loop_(loop),
      path_(std::move(path)),
      socket_(std::move(socket)),
      handlers_(std::move(handlers)) {
  // Edge-triggered, so that running out of descriptors does not make the loop spin.
  loop_.Watch(socket_.get(), EPOLLIN | EPOLLET, [this] { AcceptAll(); });
}

Listener::~Listener() {
  loop_.Unwatch(socket_.get());
  unlink(path_.c_str());
}

void Listener::AcceptAll() {
  while (
      UniqueFd connection{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    ucred credentials{};
    socklen_t size = sizeof credentials;
    getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size);
    if (credentials.pid == 0) continue;  // It lies outside our PID namespace.
    if (absl::StatusOr<ProcessIdentity> peer = IdentifyPeer(credentials); peer.ok()) {
      handlers_.accept(std::move(connection), *std::move(peer));
    } else if (handlers_.missed) {
      handlers_.missed(credentials.pid, credentials.uid);
    }
  }
}

}  // namespace rocprofd::daemon

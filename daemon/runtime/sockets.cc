#include "daemon/runtime/sockets.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include <memory>
#include <string>
#include <utility>

#include "base/files.h"
#include "base/text.h"
#include "base/unix_socket.h"
#include "daemon/config/address.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::daemon {
namespace {

constexpr int kSocketFlags = SOCK_CLOEXEC | SOCK_NONBLOCK;

absl::StatusOr<UniqueFd> ListenOnTcp(const std::string& text) {
  ASSIGN_OR_RETURN(const Address address, ParseAddress(text));
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error =
          getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    return absl::NotFoundError(fmt::format("cannot listen on {}: {}", text, gai_strerror(error)));
  }
  const std::shared_ptr<addrinfo> first(found, freeaddrinfo);
  UniqueFd fd(socket(first->ai_family, SOCK_STREAM | kSocketFlags, 0));
  const int on = 1;
  if (!fd || setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(fd.get(), first->ai_addr, first->ai_addrlen) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    return ErrnoStatus("cannot listen on " + text);
  }
  return fd;
}

std::string AddressOf(int socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  char host[NI_MAXHOST], port[NI_MAXSERV];
  if (ask(socket, address, &size) != 0 ||
      getnameinfo(address, size, host, sizeof host, port, sizeof port,
                  NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "unknown";
  }
  return HostAndPort(host, std::stoi(port));
}

}  // namespace

absl::Status Sockets::Open(const Options& options) {
  RETURN_IF_ERROR(Inherit());
  if (tls && options.tls.key.empty()) {
    return absl::FailedPreconditionError(
        "systemd passed a TCP socket, which needs --tls-cert, --tls-key and --tls-client-ca");
  }
  if (!tls && !options.tls.listen.empty()) {
    ASSIGN_OR_RETURN(tls, ListenOnTcp(options.tls.listen));
  }
  RETURN_IF_ERROR(
      ListenAt(options.runtime_dir + "/" + abi::kAgentSocketName, SOCK_SEQPACKET, agents));
  return ListenAt(options.runtime_dir + "/" + abi::kClientSocketName, SOCK_STREAM, clients);
}

void Sockets::RemoveFiles() {
  for (const std::string& path : std::exchange(files_, {})) unlink(path.c_str());
}

absl::Status Sockets::Inherit() {
  const int count = sd_listen_fds(/*unset_environment=*/0);
  for (int fd = SD_LISTEN_FDS_START; fd < SD_LISTEN_FDS_START + count; ++fd) {
    UniqueFd* role = sd_is_socket(fd, AF_UNIX, SOCK_SEQPACKET, 1) > 0          ? &agents
                     : sd_is_socket(fd, AF_UNIX, SOCK_STREAM, 1) > 0           ? &clients
                     : sd_is_socket_inet(fd, AF_UNSPEC, SOCK_STREAM, 1, 0) > 0 ? &tls
                                                                               : nullptr;
    if (role == nullptr || *role) {
      return absl::FailedPreconditionError(
          "systemd may pass one Unix packet socket, one Unix stream socket and one TCP socket");
    }
    fcntl(fd, F_SETFL, O_NONBLOCK);
    *role = UniqueFd(fd);
  }
  return absl::OkStatus();
}

absl::Status Sockets::ListenAt(const std::string& path, int type, UniqueFd& fd) {
  if (fd) return absl::OkStatus();
  ASSIGN_OR_RETURN(const sockaddr_un address, UnixAddress(path));
  fd = UniqueFd(socket(AF_UNIX, type | kSocketFlags, 0));
  unlink(path.c_str());
  files_.push_back(path);
  if (!fd || bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      chmod(path.c_str(), 0666) != 0 || listen(fd.get(), SOMAXCONN) != 0) {
    return ErrnoStatus("cannot listen on " + path);
  }
  return absl::OkStatus();
}

std::string LocalAddress(int socket) { return AddressOf(socket, getsockname); }
std::string PeerAddress(int socket) { return AddressOf(socket, getpeername); }

}  // namespace rocprofd::daemon

// The sockets that the daemon listens on: those that systemd passed it, and the rest made here.
// Every user may connect to the two in the runtime directory. main() owns it, on the event loop's
// thread.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "daemon/config/options.h"

namespace rocprofd::daemon {

class Sockets {
 public:
  Sockets() = default;
  Sockets(const Sockets&) = delete;
  Sockets& operator=(const Sockets&) = delete;
  ~Sockets() { RemoveFiles(); }

  // Replaces whatever a dead daemon left in the runtime directory.
  absl::Status Open(const Options& options);
  // Removes the socket files that the daemon made. systemd's stay, for the next daemon.
  void RemoveFiles();

  UniqueFd agents;
  UniqueFd clients;
  UniqueFd tls;  // It is open only if the operator asked for it.

 private:
  absl::Status Inherit();
  absl::Status ListenAt(const std::string& path, int type, UniqueFd& socket);

  std::vector<std::string> files_;
};

// Each returns one end of a TCP socket, as "HOST:PORT".
std::string LocalAddress(int socket);
std::string PeerAddress(int socket);

}  // namespace rocprofd::daemon

// Parses one host of --host.
#pragma once

#include <cstdint>
#include <string>

#include "base/status.h"

namespace rocprofd::client {

// Where one daemon is, and how it is reached.
struct Target {
  enum class Transport { kUnix, kSsh, kTls };

  Transport transport = Transport::kUnix;
  // The daemon's socket. For ssh, an empty path means the other machine's default.
  std::string socket;
  // The user and the machine hold nothing that a program could take for an option, or a shell for
  // syntax.
  std::string user;
  std::string machine;
  // For ssh, 0 leaves it to the user's set-up.
  uint16_t port = 0;
};

// Takes "" for this node's daemon, "unix:SOCKET", "MACHINE:PORT" for TLS, and
// "ssh://[USER@]MACHINE[:PORT][/SOCKET]" or just "[USER@]MACHINE". Errors are INVALID_ARGUMENT.
absl::StatusOr<Target> ParseTarget(const std::string& host);

// Does the reverse of ParseTarget(), for a target that is reached by ssh.
std::string SshHostOf(const Target& target);

// Returns the directory of a local daemon's sockets, which is where agents must be told to look.
absl::StatusOr<std::string> RuntimeDirectoryOf(const std::string& host);

}  // namespace rocprofd::client

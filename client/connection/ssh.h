// Reaching a daemon through the user's own ssh. `rocprofctl relay`, on the other machine, joins
// ssh's streams to the daemon's socket, so the daemon sees the user who logged in.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/unique_fd.h"
#include "client/connection/child.h"
#include "client/connection/target.h"

namespace rocprofd::client {

// The relay's greeting is a line with one of these prefixes. Whatever a login script printed
// precedes it.
inline constexpr std::string_view kRelayReady = "rocprofd-ready ";   // Then the socket's path.
inline constexpr std::string_view kRelayFailed = "rocprofd-error ";  // Then the reason.

// Returns the command that runs rocprofctl with `arguments` on the target's machine. `variable` is
// empty, or NAME=VALUE for its environment.
std::vector<std::string> SshCommand(const Target& target, const std::vector<std::string>& ssh_flags,
                                    const std::vector<std::string>& arguments,
                                    const std::string& variable = "");

struct ConnectOptions {
  // Lets ssh ask for a password, and gives the user as long as they need to type it.
  bool may_prompt = true;
  // Has the relay start a private daemon if none answers.
  bool may_start_daemon = false;
  // For ssh, this socket takes the place of the target's.
  std::string socket;
  // How many hosts the command is for. Logins to many take turns where they share a server.
  size_t hosts = 1;
  // Waiting for that turn counts against the timeout.
  bool is_urgent = false;
};

struct SshTunnel {
  std::unique_ptr<Child> ssh;
  UniqueFd stream;
  // The path of the daemon's socket on the other machine.
  std::string socket;
  // The time that does not count against a deadline: the user may have been typing, or other logins
  // came first.
  uint64_t login_ns = 0;
};

// A login that a server drops before it has said who it is, as a busy one does, is tried again.
absl::StatusOr<SshTunnel> OpenSshTunnel(const Target& target, uint64_t timeout_ns,
                                        const ConnectOptions& options);

}  // namespace rocprofd::client

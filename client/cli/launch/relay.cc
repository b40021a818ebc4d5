#include "client/cli/launch/relay.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <filesystem>
#include <thread>
#include <vector>

#include "base/files.h"
#include "base/text.h"
#include "client/cli/local/private_daemon.h"
#include "client/connection/connection.h"

namespace rocprofd::cli {
namespace {

struct Daemon {
  std::unique_ptr<PrivateDaemon> private_daemon;
  std::string socket;
  UniqueFd stream;
};

absl::Status ConnectTo(const std::string& host, Daemon& daemon) {
  RETURN_IF_ERROR(client::RuntimeDirectoryOf(host).status());  // It must be on this machine.
  ASSIGN_OR_RETURN(const client::Target target, client::ParseTarget(host));
  daemon.socket = std::filesystem::absolute(target.socket);
  ASSIGN_OR_RETURN(daemon.stream, client::ConnectToSocket(target.socket));
  fcntl(daemon.stream.get(), F_SETFL, 0);  // Copy() needs a blocking descriptor.
  return absl::OkStatus();
}

// After a lost link, the client comes back for the session that its private daemon had.
absl::Status ConnectToExisting(const std::string& host, Daemon& daemon) {
  ASSIGN_OR_RETURN(daemon.private_daemon, PrivateDaemon::Resume(host));
  return ConnectTo(host, daemon);
}

absl::Status ConnectToNew(Daemon& daemon) {
  ASSIGN_OR_RETURN(daemon.private_daemon, PrivateDaemon::Start());
  return ConnectTo(daemon.private_daemon->host(), daemon);
}

// Copies bytes until either side ends, or `stream` is shut down.
void Copy(int from, int to, int stream) {
  std::vector<char> bytes(256 * kKB);
  for (;;) {
    pollfd ready[] = {{from, POLLIN, 0}, {stream, 0, 0}};
    if (TEMP_FAILURE_RETRY(poll(ready, std::size(ready), -1)) < 0 || ready[0].revents == 0) break;
    const ssize_t size = TEMP_FAILURE_RETRY(read(from, bytes.data(), bytes.size()));
    if (size <= 0 || !WriteAll(to, {bytes.data(), static_cast<size_t>(size)}).ok()) break;
  }
  shutdown(stream, SHUT_RDWR);
}

}  // namespace

Outcome Relay(const Globals& globals, const RelayOptions& options) {
  std::signal(SIGPIPE, SIG_IGN);
  Daemon daemon;
  absl::Status connected = ConnectToExisting(globals.host, daemon);
  if (absl::IsUnavailable(connected) && options.start_daemon) connected = ConnectToNew(daemon);
  // The greeting begins a new line, whatever a login script has printed.
  RETURN_IF_ERROR(
      WriteAll(STDOUT_FILENO,
               fmt::format("\n{}{}\n", connected.ok() ? client::kRelayReady : client::kRelayFailed,
                           connected.ok() ? daemon.socket : Printable(MessageOf(connected)))));
  if (!connected.ok()) return kExitFailed;
  const int stream = daemon.stream.get();
  const std::jthread requests(Copy, STDIN_FILENO, stream, stream);
  Copy(stream, STDOUT_FILENO, stream);
  return kExitDone;
}

}  // namespace rocprofd::cli

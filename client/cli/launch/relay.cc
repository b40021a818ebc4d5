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
  std::unique_ptr<PrivateDaemon> own;
  std::string socket;
  UniqueFd stream;
};

absl::Status Reach(const std::string& host, Daemon& daemon) {
  RETURN_IF_ERROR(client::RuntimeDirectoryOf(host).status());  // It must be on this machine.
  ASSIGN_OR_RETURN(const client::Target target, client::ParseTarget(host));
  daemon.socket = std::filesystem::absolute(target.socket);
  ASSIGN_OR_RETURN(daemon.stream, client::ConnectToSocket(target.socket));
  fcntl(daemon.stream.get(), F_SETFL, 0);  // Blocking.
  return absl::OkStatus();
}

// After a lost link, the client comes back for the session that its private daemon had.
absl::Status ReachKept(const std::string& host, Daemon& daemon) {
  ASSIGN_OR_RETURN(daemon.own, PrivateDaemon::Resume(host));
  return Reach(host, daemon);
}

absl::Status ReachOwn(Daemon& daemon) {
  ASSIGN_OR_RETURN(daemon.own, PrivateDaemon::Start());
  return Reach(daemon.own->host(), daemon);
}

// Until either side ends, or `stream` is shut down.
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
  absl::Status reached = ReachKept(globals.host, daemon);
  if (absl::IsUnavailable(reached) && options.start_daemon) reached = ReachOwn(daemon);
  // On a line of its own, whatever a login script has printed.
  RETURN_IF_ERROR(
      WriteAll(STDOUT_FILENO,
               fmt::format("\n{}{}\n", reached.ok() ? client::kRelayReady : client::kRelayFailed,
                           reached.ok() ? daemon.socket : Printable(MessageOf(reached)))));
  if (!reached.ok()) return kExitFailed;
  const int stream = daemon.stream.get();
  const std::jthread requests(Copy, STDIN_FILENO, stream, stream);
  Copy(stream, STDOUT_FILENO, stream);
  return kExitDone;
}

}  // namespace rocprofd::cli

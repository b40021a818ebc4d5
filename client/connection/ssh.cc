#include "client/connection/ssh.h"

#include <absl/strings/str_replace.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "client/connection/unix_process.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::client {
namespace {

constexpr char kRemoteProgramVariable[] = "ROCPROFD_REMOTE_PROGRAM";
constexpr size_t kMaxGreetingBytes = 64 * kKB;
constexpr uint64_t kLoginTimeoutNs = 600 * kSecond;
constexpr uint64_t kExitTimeoutNs = 10 * kSecond;

// sshd gives the command to the user's shell. This reads the same in sh, csh and fish.
std::string Quoted(const std::string& word) {
  return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}, {"\\", R"('\\')"}, {"!", R"('\!')"}}) +
         "'";
}

// A byte at a time, since what follows the line is gRPC's. Empty if none came.
std::string ReadGreeting(int stream, uint64_t deadline_ns) {
  std::string line;
  for (size_t count = 0; count < kMaxGreetingBytes; ++count) {
    const uint64_t now_ns = abi::BoottimeNs();
    pollfd ready{stream, POLLIN, 0};
    if (now_ns >= deadline_ns ||
        TEMP_FAILURE_RETRY(poll(&ready, 1, (deadline_ns - now_ns) / kMillisecond + 1)) == 0)
      break;
    char byte = 0;
    if (read(stream, &byte, 1) != 1) break;
    if (byte != '\n') {
      line += byte;
    } else if (line.starts_with(kRelayReady) || line.starts_with(kRelayFailed)) {
      return line;
    } else {
      line.clear();
    }
  }
  return "";
}

absl::Status ExplainEnd(const Child& ssh, const std::string& machine, uint64_t deadline_ns) {
  const uint64_t left_ns = deadline_ns - std::min(deadline_ns, abi::BoottimeNs());
  const std::optional<int> status = ssh.Wait(std::min(left_ns, kExitTimeoutNs));
  if (status == kExitNotFound) {
    return absl::FailedPreconditionError(
        fmt::format("{} has no rocprofctl on its PATH; install it there, or set {} to its path",
                    machine, kRemoteProgramVariable));
  }
  const std::string errors = ssh.KeptErrors();
  return absl::UnavailableError(
      fmt::format("cannot reach {0} by ssh{1}; check that `ssh {0}` works", machine,
                  errors.empty() ? "" : " (" + errors + ")"));
}

}  // namespace

std::vector<std::string> SshCommand(const Target& target, const std::vector<std::string>& ssh_flags,
                                    const std::vector<std::string>& arguments,
                                    const std::string& variable) {
  // What the user's set-up does for their own logins would clash with those, or with our command.
  std::vector<std::string> command = {"ssh", "-oClearAllForwardings=yes", "-oRemoteCommand=none",
                                      "-oPermitLocalCommand=no"};
  command.insert(command.end(), ssh_flags.begin(), ssh_flags.end());
  if (!target.user.empty()) command.insert(command.end(), {"-l", target.user});
  if (target.port != 0) command.insert(command.end(), {"-p", std::to_string(target.port)});
  const char* program = std::getenv(kRemoteProgramVariable);
  // A shell that stayed would die of Ctrl-C, and take the status with it.
  std::string line = variable.empty() ? "exec " : "exec env " + Quoted(variable) + " ";
  line += Quoted(program != nullptr && *program ? program : "rocprofctl");
  // Even if empty, so that a ROCPROFD_HOST over there does not send us on.
  line += " --host " + Quoted(target.socket.empty() ? "" : "unix:" + target.socket);
  for (const std::string& argument : arguments) line += " " + Quoted(argument);
  command.insert(command.end(), {"--", target.machine, line});
  return command;
}

absl::StatusOr<SshTunnel> OpenSshTunnel(const Target& target, uint64_t timeout_ns,
                                        const ConnectOptions& options) {
  const uint64_t began_ns = abi::BoottimeNs();
  const bool interactive = options.may_prompt && OpenFile("/dev/tty", O_RDWR).ok();
  std::vector<std::string> flags = {
      "-T", "-x", "-oServerAliveInterval=15",
      fmt::format("-oConnectTimeout={}", (timeout_ns + kSecond - 1) / kSecond)};
  if (!options.may_prompt) flags.emplace_back("-oBatchMode=yes");
  std::vector<std::string> arguments = {"relay"};
  if (options.may_start_daemon) arguments.emplace_back("--start-daemon");

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return ErrnoStatus("cannot run ssh");
  SshTunnel tunnel{.stream = UniqueFd(ends[0])};
  {
    const UniqueFd theirs(ends[1]);
    // Some logins print a notice or a link that the user must see.
    ASSIGN_OR_RETURN(tunnel.ssh, Child::Start(SshCommand(target, flags, arguments),
                                              {theirs.get(), theirs.get(),
                                               interactive ? STDERR_FILENO : Child::kKept}));
  }
  const uint64_t deadline_ns = began_ns + (interactive ? kLoginTimeoutNs : timeout_ns);
  std::string greeting = ReadGreeting(tunnel.stream.get(), deadline_ns);
  if (greeting.empty() && abi::BoottimeNs() >= deadline_ns)
    return absl::UnavailableError(fmt::format("{} does not answer ssh in time", target.machine));
  if (greeting.empty()) return ExplainEnd(*tunnel.ssh, target.machine, deadline_ns);
  const bool failed = greeting.starts_with(kRelayFailed);
  greeting.erase(0, (failed ? kRelayFailed : kRelayReady).size());
  if (failed)
    return absl::UnavailableError(fmt::format("on {}, {}", target.machine, ValidUtf8(greeting)));
  tunnel.socket = std::move(greeting);
  if (interactive) tunnel.login_ns = abi::BoottimeNs() - began_ns;
  fcntl(tunnel.stream.get(), F_SETFL, O_NONBLOCK);
  return tunnel;
}

}  // namespace rocprofd::client

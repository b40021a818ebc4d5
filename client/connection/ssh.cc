#include "client/connection/ssh.h"

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <map>
#include <random>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "client/connection/deadline.h"
#include "client/connection/login_queue.h"
#include "client/connection/unix_process.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::client {
namespace {

constexpr char kRemoteProgramVariable[] = "ROCPROFD_REMOTE_PROGRAM";
constexpr size_t kMaxGreetingBytes = 64 * kKB;
constexpr uint64_t kLoginTimeoutNs = 600 * kSecond;
constexpr uint64_t kExitTimeoutNs = 10 * kSecond;
constexpr int kMaxLogins = 5;
constexpr uint64_t kFirstPauseNs = 100 * kMillisecond;

// sshd gives the command to the user's shell. This reads the same in sh, csh and fish.
std::string Quoted(const std::string& word) {
  return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}, {"\\", R"('\\')"}, {"!", R"('\!')"}}) +
         "'";
}

// Returns the relay's greeting, or an empty text if none came. It reads a byte at a time, since
// what follows the line is gRPC's.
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

std::vector<std::string> FlagsOf(const Target& target) {
  std::vector<std::string> flags;
  if (!target.user.empty()) flags.insert(flags.end(), {"-l", target.user});
  if (target.port != 0) flags.insert(flags.end(), {"-p", std::to_string(target.port)});
  return flags;
}

// How the user's set-up has ssh reach a machine.
struct Route {
  std::string jump_hosts;
  // Machines whose logins begin at one server have the same value here.
  std::string first_server;
};

Route RouteTo(const Target& target, uint64_t timeout_ns) {
  std::vector<std::string> command = FlagsOf(target);
  command.insert(command.begin(), {"ssh", "-G"});
  command.insert(command.end(), {"--", target.machine});
  const auto ssh = Child::Start(command, {});
  if (!ssh.ok() || (*ssh)->Wait(timeout_ns) != 0) return {.first_server = target.machine};
  const std::string output = (*ssh)->KeptOutput();
  std::map<std::string, std::string> settings;
  for (const absl::string_view line : absl::StrSplit(output, '\n'))
    settings.insert(
        std::pair<std::string, std::string>(absl::StrSplit(line, absl::MaxSplits(' ', 1))));
  const std::string& jumps = settings["proxyjump"];
  const std::string proxy =
      jumps.empty() ? settings["proxycommand"] : jumps.substr(0, jumps.find(','));
  return {ValidUtf8(jumps), proxy.empty() ? settings["hostname"] + ":" + settings["port"] : proxy};
}

bool HasAnyOf(const std::string& text, std::initializer_list<const char*> phrases) {
  return std::ranges::any_of(phrases, [&](auto phrase) { return absl::StrContains(text, phrase); });
}

// Whether a busy server dropped the login. ssh also says that the connection was closed when a jump
// host fails, so the other causes are ruled out first.
bool WasDropped(const std::string& errors) {
  return !HasAnyOf(errors, {"denied", "open failed", "Connection refused", "Could not resolve",
                            "Host key", "No route", "unreachable", "timed out", "Too many"}) &&
         HasAnyOf(errors, {"exchange_identification", "Connection reset", "Connection closed by"});
}

// Explains why ssh ended without a greeting. The code is ABORTED if it is worth another try.
absl::Status ExplainEnd(const Child& ssh, const Target& target, uint64_t deadline_ns) {
  const std::string& machine = target.machine;
  const uint64_t left_ns = TimeLeftNs(deadline_ns);
  const std::optional<int> status = ssh.Wait(std::min(left_ns, kExitTimeoutNs));
  if (status == kExitNotFound) {
    return absl::FailedPreconditionError(
        fmt::format("{} has no rocprofctl on its PATH; install it there, or set {} to its path",
                    machine, kRemoteProgramVariable));
  }
  // ssh calls whatever lies beyond a proxy by this name.
  constexpr char kProxy[] = "UNKNOWN port 65535";
  const std::string all_errors = ssh.KeptErrors(), errors = ssh.KeptErrors(kProxy);
  if (absl::StrContains(errors, "no active jobs")) {
    return absl::PermissionDeniedError(fmt::format(
        "Slurm lets you log in to {0} only while you have a job there; run this again inside "
        "`salloc --nodelist={0}`, or reach its daemon by TLS with --host '{{}}:PORT'",
        machine));
  }
  const std::string jumps = errors != all_errors ? RouteTo(target, left_ns).jump_hosts : "";
  std::vector<std::string> check = FlagsOf(target);
  check.push_back(machine);
  return {WasDropped(errors.empty() ? all_errors : errors) ? absl::StatusCode::kAborted
                                                           : absl::StatusCode::kUnavailable,
          fmt::format("cannot reach {} by ssh{}{}; check that `ssh {}` works", machine,
                      jumps.empty() ? "" : " through the jump host " + jumps,
                      errors.empty() ? "" : " (" + errors + ")", absl::StrJoin(check, " "))};
}

absl::StatusOr<SshTunnel> LogIn(const Target& target, uint64_t timeout_ns, uint64_t deadline_ns,
                                bool interactive, const ConnectOptions& options) {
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
  std::string greeting = ReadGreeting(tunnel.stream.get(), deadline_ns);
  if (greeting.empty() && abi::BoottimeNs() >= deadline_ns)
    return absl::UnavailableError(fmt::format("{} does not answer ssh in time", target.machine));
  if (greeting.empty()) return ExplainEnd(*tunnel.ssh, target, deadline_ns);
  const bool failed = greeting.starts_with(kRelayFailed);
  greeting.erase(0, (failed ? kRelayFailed : kRelayReady).size());
  if (failed)
    return absl::UnavailableError(fmt::format("on {}, {}", target.machine, ValidUtf8(greeting)));
  tunnel.socket = std::move(greeting);
  fcntl(tunnel.stream.get(), F_SETFL, O_NONBLOCK);
  return tunnel;
}

}  // namespace

std::vector<std::string> SshCommand(const Target& target, const std::vector<std::string>& ssh_flags,
                                    const std::vector<std::string>& arguments,
                                    const std::string& variable) {
  // What the user's set-up does for their own logins would clash with those, or with our command.
  std::vector<std::string> command = {"ssh", "-oClearAllForwardings=yes", "-oRemoteCommand=none",
                                      "-oPermitLocalCommand=no"};
  command.insert(command.end(), ssh_flags.begin(), ssh_flags.end());
  std::ranges::copy(FlagsOf(target), std::back_inserter(command));
  const char* program = std::getenv(kRemoteProgramVariable);
  // A shell that stayed would die of Ctrl-C, and take the status with it.
  std::string line = variable.empty() ? "exec " : "exec env " + Quoted(variable) + " ";
  line += Quoted(program != nullptr && *program ? program : "rocprofctl");
  // --host is given even if it is empty, so that a ROCPROFD_HOST over there does not send us on.
  line += " --host " + Quoted(target.socket.empty() ? "" : "unix:" + target.socket);
  for (const std::string& argument : arguments) line += " " + Quoted(argument);
  command.insert(command.end(), {"--", target.machine, line});
  return command;
}

absl::StatusOr<SshTunnel> OpenSshTunnel(const Target& target, uint64_t timeout_ns,
                                        const ConnectOptions& options) {
  const uint64_t began_ns = abi::BoottimeNs();
  const bool interactive = options.may_prompt && OpenFile("/dev/tty", O_RDWR).ok();
  // Logins to a few hosts never have to queue, which saves asking ssh for their routes.
  const Route route = options.hosts > LoginQueue::kMaxAtOnce
                          ? RouteTo(target, timeout_ns)
                          : Route{.first_server = target.machine};
  uint64_t queued_ns = 0;
  for (int attempt = 1;; ++attempt) {
    const uint64_t asked_ns = abi::BoottimeNs();
    std::optional<LoginQueue::Slot> slot(std::in_place, LoginQueue::Of(route.first_server),
                                         options.is_urgent ? began_ns + timeout_ns : UINT64_MAX,
                                         timeout_ns);
    if (!slot->is_granted()) {
      return absl::UnavailableError(fmt::format(
          "the logins through {} are so slow that {} has not had its turn; allow more time, or "
          "keep a connection to that host open with ssh's ControlMaster",
          ValidUtf8(route.first_server), target.machine));
    }
    if (!options.is_urgent) queued_ns += abi::BoottimeNs() - asked_ns;
    const uint64_t deadline_ns =
        began_ns + queued_ns + (interactive ? kLoginTimeoutNs : timeout_ns);
    absl::StatusOr<SshTunnel> tunnel = LogIn(target, timeout_ns, deadline_ns, interactive, options);
    if (tunnel.ok()) {
      slot->NoteSuccess();
      tunnel->login_ns = interactive ? abi::BoottimeNs() - began_ns : queued_ns;
    }
    if (!absl::IsAborted(tunnel.status())) return tunnel;
    slot.reset();
    // The pause is random, so that logins that were dropped together do not come back together.
    const uint64_t longest_ns = kFirstPauseNs << attempt;
    const uint64_t pause_ns = longest_ns - std::random_device()() % (longest_ns / 2);
    if (attempt == kMaxLogins || abi::BoottimeNs() + pause_ns >= deadline_ns)
      return absl::UnavailableError(tunnel.status().message());
    std::this_thread::sleep_for(std::chrono::nanoseconds(pause_ns));
  }
}

}  // namespace rocprofd::client

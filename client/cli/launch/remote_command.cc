#include "client/cli/launch/remote_command.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/socket.h>

#include <thread>

#include "base/files.h"
#include "base/unix_socket.h"
#include "client/cli/launch/group_signal_detector.h"
#include "client/cli/output.h"
#include "client/connection/ssh.h"
#include "rocprofd/abi/clock.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::cli {
namespace {

using client::Child;

constexpr uint64_t kPollNs = 20 * kMillisecond;
// The supervisor's own login may not have finished.
constexpr uint64_t kSupervisorTimeoutNs = 10 * kSecond;
constexpr uint64_t kSignalTimeoutNs = 30 * kSecond;

// The socket is in the abstract namespace, where it leaves no file behind. It carries no data:
// whoever connects learns the supervisor's pid, and the kernel decides whether they may signal it.
absl::StatusOr<sockaddr_un> SupervisorAddress(const std::string& tag) {
  return UnixAddress(std::string(1, '\0') + "rocprofd-run-" + tag);
}

absl::StatusOr<pid_t> FindSupervisor(const std::string& tag) {
  ASSIGN_OR_RETURN(const sockaddr_un address, SupervisorAddress(tag));
  for (const uint64_t deadline_ns = abi::BoottimeNs() + kSupervisorTimeoutNs;
       abi::BoottimeNs() < deadline_ns; usleep(kPollNs / kMicrosecond)) {
    const UniqueFd fd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    ucred peer{};
    socklen_t size = sizeof peer;
    if (connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        getsockopt(fd.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid() &&
        peer.pid > 0)
      return peer.pid;
  }
  return absl::NotFoundError("the command is not running");
}

// Sends SIGHUP to our process group when ssh's connection is lost, as a terminal would.
void HangUpWithSsh() {
  std::thread([] {
    pollfd errors{STDERR_FILENO, 0, 0};
    if (TEMP_FAILURE_RETRY(poll(&errors, 1, -1)) == 1) kill(0, SIGHUP);
  }).detach();
}

// Returns false if the signal could not be delivered, as when a login needs a password.
bool ForwardSignal(const client::Target& target, const SignalOptions& signal, const Child& ssh) {
  std::vector<std::string> arguments = {"signal", signal.tag, std::to_string(signal.number)};
  if (signal.whole_group) arguments.emplace_back("--group");
  const auto sender =
      Child::Start(client::SshCommand(target, {"-T", "-x", "-oBatchMode=yes"}, arguments), {});
  for (const uint64_t deadline_ns = abi::BoottimeNs() + kSignalTimeoutNs;
       sender.ok() && abi::BoottimeNs() < deadline_ns;) {
    if (ssh.Wait(0)) return true;
    if (const std::optional<int> status = (*sender)->Wait(kPollNs)) return status == 0;
  }
  return false;
}

}  // namespace

CommandResult RunThroughSsh(const client::Target& target, const std::string& tag,
                            const LaunchOptions& options, Interrupts& interrupts) {
  std::vector<std::string> arguments = {"supervise", "--tag", tag};
  if (options.ring_wait_ns)
    arguments.push_back(fmt::format("--ring-wait={}ns", *options.ring_wait_ns));
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), options.command.begin(), options.command.end());
  // With a terminal on the other machine, Ctrl-C reaches the command as a key. But a terminal mixes
  // the output with the errors, so one is asked for only if all our streams are terminals anyway.
  const bool on_terminal = isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && isatty(STDERR_FILENO);
  // By the supervisor's tag, the daemon knows its descendants, whatever their own environments.
  const auto ssh =
      Child::Start(client::SshCommand(target,
                                      {on_terminal ? "-t" : "-T", "-oLogLevel=ERROR",
                                       "-oEscapeChar=none", "-oServerAliveInterval=15"},
                                      arguments, fmt::format("{}={}", abi::kTagVariable, tag)),
                   {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  if (!ssh.ok()) {
    Say(MessageOf(ssh.status()));
    return {false, kExitFailed};
  }
  GroupSignalDetector detector;
  interrupts.Handle([&](const siginfo_t& signal) {
    if (ForwardSignal(target, {tag, signal.si_signo, detector.AlsoGot(signal.si_signo)}, **ssh))
      return;
    Say("cannot log in again to pass the signal on, so the command gets a hang-up");
    (*ssh)->Signal(SIGTERM);
  });
  std::optional<int> status;
  while (!status) status = (*ssh)->Wait(kDay);
  interrupts.Ignore();  // A second Ctrl-C must not cost the capture.
  return {true, *status};
}

Outcome Supervise(const Globals& globals, const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const std::string runtime_dir, client::RuntimeDirectoryOf(globals.host));
  ASSIGN_OR_RETURN(Variables variables, AgentVariables(runtime_dir, options.ring_wait_ns));
  variables[abi::kTagVariable] = options.tag;
  Interrupts interrupts;
  ASSIGN_OR_RETURN(const sockaddr_un address, SupervisorAddress(options.tag));
  const UniqueFd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0)
    return ErrnoStatus("cannot listen for signals");
  HangUpWithSsh();
  const CommandResult result = RunToEnd(options.command, variables, interrupts);
  Reap(result);
  return result.status;
}

Outcome SignalSupervisor(const Globals&, const SignalOptions& options) {
  ASSIGN_OR_RETURN(const pid_t pid, FindSupervisor(options.tag));
  const pid_t group = getpgid(pid);
  if (kill(options.whole_group && group > 1 ? -group : pid, options.number) != 0)
    return ErrnoStatus("cannot signal the command");
  return kExitDone;
}

}  // namespace rocprofd::cli

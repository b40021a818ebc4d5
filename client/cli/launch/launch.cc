#include "client/cli/launch/launch.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <cstdlib>
#include <memory>

#include "base/random_id.h"
#include "client/cli/hints.h"
#include "client/cli/json.h"
#include "client/cli/launch/early_save.h"
#include "client/cli/launch/process_runner.h"
#include "client/cli/launch/remote_command.h"
#include "client/cli/local/agent_environment.h"
#include "client/cli/local/container_flags.h"
#include "client/cli/local/private_daemon.h"
#include "client/cli/output.h"
#include "client/cli/sessions/recorder.h"
#include "client/cli/sessions/session_view.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::cli {
namespace {

using client::Cluster;
using client::Connection;
using client::Target;

constexpr uint64_t kLocalDaemonTimeoutNs = 5 * kSecond;

absl::StatusOr<Variables> VariablesFor(const std::string& host, const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const std::string runtime_dir, client::RuntimeDirectoryOf(host));
  return AgentVariables(runtime_dir, options.ring_wait_ns);
}

// Slurm copies the user's variables into jobs, where a remote ROCPROFD_HOST must not stop them.
std::string HostOfAgent(const Globals& globals) {
  const char* inherited = std::getenv("ROCPROFD_HOST");
  const bool is_inherited = inherited != nullptr && globals.host == inherited;
  return is_inherited && !client::RuntimeDirectoryOf(globals.host).ok() ? "" : globals.host;
}

absl::StatusOr<std::string> WhereToRun(const std::string& hosts) {
  ASSIGN_OR_RETURN(const Cluster listed, Cluster::Resolve(hosts));
  if (listed.size() > 1) {
    return absl::InvalidArgumentError(
        "`run` starts its command on one host; for several, start it with `exec` on each and use "
        "`session start`");
  }
  const std::string& host = listed.host(0).target();
  ASSIGN_OR_RETURN(const Target target, client::ParseTarget(host));
  if (target.transport != Target::Transport::kTls) return host;
  return absl::InvalidArgumentError(fmt::format(
      "a daemon starts no commands; give --host ssh://{}, or start it there with `exec` and use "
      "`session start`",
      target.machine));
}

CommandResult RunHere(const LaunchOptions& options, const Variables& variables,
                      Interrupts& interrupts, merge::ClusterSession& session,
                      Destination& destination) {
  std::optional<EarlySave> early_save;
  auto on_start = [&](pid_t pid) {
    destination.OnCommandStarted(pid);
    early_save.emplace(session, destination.capture());
  };
  auto on_signal = [&](int signal) {
    if (early_save) early_save->OnSignal(signal);
  };
  return RunToEnd(options.command, variables, interrupts, on_start, on_signal);
}

// The session is deleted only once the capture is on disk.
Outcome Collect(const Globals& globals, merge::ClusterSession& session, CaptureOutput& output) {
  RETURN_IF_ERROR(WithWayToFetch(session.Stop(), globals, session, {}, output));
  ASSIGN_OR_RETURN(const int status, FetchInto(globals, session, {}, output));
  session.Discard();
  return status;
}

Outcome Record(const Globals& globals, const LaunchOptions& options,
               const v1::SessionConfig& config, std::string host, Destination& destination) {
  v1::StartSessionRequest request;
  *request.mutable_config() = config;
  ASSIGN_OR_RETURN(const Target target, client::ParseTarget(host));
  const bool by_ssh = target.transport == Target::Transport::kSsh;
  const std::string tag = RandomId();
  request.mutable_config()->mutable_selector()->set_tag(tag);
  request.mutable_config()->set_stop_on_disconnect(true);
  Interrupts interrupts;

  std::unique_ptr<PrivateDaemon> private_daemon;
  if (host.empty() && absl::IsUnavailable(Connection::Open(host, kLocalDaemonTimeoutNs).status())) {
    ASSIGN_OR_RETURN(private_daemon, PrivateDaemon::Start());
    host = private_daemon->host();
  }
  const Cluster cluster = Cluster::Of(host, {.may_start_daemon = target.socket.empty()});
  merge::ClusterSession session(cluster, "", Say);
  RETURN_IF_ERROR(Connect(globals, session, interrupts));
  const Target reached = cluster.host(0).connection()->target();
  Variables variables;
  if (!by_ssh) {
    ASSIGN_OR_RETURN(variables, VariablesFor(host, options));
    variables[abi::kTagVariable] = tag;
  }
  ASSIGN_OR_RETURN(const v1::Session started, session.Start(request));
  SaySamplingMethod(started);

  const CommandResult result = by_ssh
                                   ? RunThroughSsh(reached, tag, options, interrupts)
                                   : RunHere(options, variables, interrupts, session, destination);
  if (!result.started) {
    session.Discard();
    return result.status;
  }
  // Stopping the session will report a failure to restart.
  if (private_daemon) private_daemon->RestartIfDead().IgnoreError();
  Globals with_daemon = globals;
  with_daemon.host = by_ssh ? client::SshHostOf(reached) : host;
  Outcome collected = Collect(with_daemon, session, destination.capture());
  Reap(result);
  if (result.status == 0) return collected;
  if (!collected.ok()) Say(MessageOf(collected.status()));
  return result.status;
}

}  // namespace

Outcome Env(const Globals& globals, const LaunchOptions& options) {
  if (!options.container.empty()) {
    ASSIGN_OR_RETURN(const std::string directory, client::RuntimeDirectoryOf(HostOfAgent(globals)));
    ASSIGN_OR_RETURN(const std::vector<std::string> flags,
                     ContainerFlags(options.container, directory, options.ring_wait_ns));
    fmt::print("{}", globals.json ? Dump(flags) : absl::StrJoin(flags, " ") + "\n");
    return kExitDone;
  }
  ASSIGN_OR_RETURN(const Variables variables, VariablesFor(HostOfAgent(globals), options));
  if (globals.json) {
    fmt::print("{}", Dump(variables));
    return kExitDone;
  }
  for (const auto& [name, value] : variables)
    fmt::print("export {}={}\n", name, SingleQuoted(value));
  return kExitDone;
}

Outcome Exec(const Globals& globals, const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const Variables variables, VariablesFor(HostOfAgent(globals), options));
  return ExecCommand(options.command, variables);
}

Outcome Run(const Globals& globals, const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const v1::SessionConfig config, ToConfig(options.session));
  ASSIGN_OR_RETURN(const std::string host, WhereToRun(globals.host));
  ASSIGN_OR_RETURN(const auto destination, Destination::Open(options.output, options.command));
  return destination->Finish(Record(globals, options, config, host, *destination));
}

}  // namespace rocprofd::cli

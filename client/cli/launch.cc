#include "client/cli/launch.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <google/protobuf/struct.pb.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstring>
#include <random>

#include "base/text.h"
#include "client/cli/agent_environment.h"
#include "client/cli/capture_output.h"
#include "client/cli/group_witness.h"
#include "client/cli/interrupts.h"
#include "client/cli/output.h"
#include "client/cli/private_daemon.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::cli {
namespace {

using client::Connection;

// As a shell has them.
constexpr int kExitCannotExecute = 126;
constexpr int kExitNotFound = 127;
constexpr int kExitSignalBase = 128;

constexpr uint64_t kDaemonPatienceNs = 5 * kSecond;

absl::StatusOr<Variables> VariablesFor(const std::string& host, const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const std::string runtime_dir, client::RuntimeDirectoryOf(host));
  return AgentVariables(runtime_dir, options.ring_wait_ns);
}

// Our environment with `changes`, as exec() takes it.
std::vector<std::string> EnvironmentWith(const Variables& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "="))))
      entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

std::vector<char*> Pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int CannotStart(const std::string& program, int error) {
  Say(fmt::format("cannot run {}: {}", program, std::strerror(error)));
  return error == ENOENT ? kExitNotFound : kExitCannotExecute;
}

struct Ending {
  bool started;
  int status;
};

// Returns an errno, or 0.
int Spawn(const std::vector<std::string>& command, const Variables& variables, const sigset_t& mask,
          pid_t& child) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error =
      posix_spawnp(&child, command[0].c_str(), nullptr, &attributes, Pointers(command).data(),
                   Pointers(EnvironmentWith(variables)).data());
  posix_spawnattr_destroy(&attributes);
  return error;
}

Ending RunToEnd(std::vector<std::string> command, const Variables& variables,
                Interrupts& interrupts) {
  std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, a child leaves no status.
  pid_t child = 0;
  int error = Spawn(command, variables, interrupts.original_mask(), child);
  if (error == ENOEXEC) {  // A script without #!, which execvp() gives to the shell too.
    command.insert(command.begin(), {"/bin/sh", "-c", R"(exec "$0" "$@")"});
    error = Spawn(command, variables, interrupts.original_mask(), child);
  }
  if (error != 0) return {false, CannotStart(command[0], error)};

  // Many programs take a second signal to mean "quit without saving".
  GroupWitness witness;
  interrupts.Handle([&](const siginfo_t& signal) {
    if (!witness.AlsoGot(signal.si_signo)) kill(child, signal.si_signo);
  });
  // It is reaped only after the handler has gone, so that its pid cannot become another's.
  siginfo_t end{};
  while (waitid(P_PID, child, &end, WEXITED | WNOWAIT) != 0 && errno == EINTR) {
  }
  interrupts.Handle([](const siginfo_t&) {});  // A second Ctrl-C must not cost the capture.
  waitpid(child, nullptr, 0);
  return {true, end.si_code == CLD_EXITED ? end.si_status : kExitSignalBase + end.si_status};
}

Outcome Collect(const Globals& globals, const std::string& host, std::unique_ptr<Connection> daemon,
                const std::string& id, CaptureOutput& output) {
  if (const absl::Status stopped = daemon->StopSession(id).status(); absl::IsUnavailable(stopped)) {
    // A restarted daemon has what the old one had written.
    auto again = Connection::Open(host, kDaemonPatienceNs);
    if (!again.ok()) {
      return WithContext(stopped, fmt::format("fetch session {} when the daemon is back", id));
    }
    daemon = *std::move(again);
  }
  v1::FetchRequest request;
  request.set_id(id);
  ASSIGN_OR_RETURN(const v1::Session session, output.Fetch(*daemon, request));
  daemon->DeleteSession(id).IgnoreError();  // Its retention ends it otherwise.
  if (globals.json) PrintJson(session);
  return output.Conclude(session);
}

}  // namespace

Outcome Env(const Globals& globals, const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const Variables variables, VariablesFor(globals.host, options));
  google::protobuf::Struct json;
  for (const auto& [name, value] : variables) {
    (*json.mutable_fields())[name].set_string_value(ValidUtf8(value));
    if (!globals.json)
      fmt::print("export {}='{}'\n", name, absl::StrReplaceAll(value, {{"'", "'\\''"}}));
  }
  if (globals.json) PrintJson(json);
  return kExitDone;
}

Outcome Exec(const Globals& globals, const LaunchOptions& options) {
  ASSIGN_OR_RETURN(const Variables variables, VariablesFor(globals.host, options));
  execvpe(options.command[0].c_str(), Pointers(options.command).data(),
          Pointers(EnvironmentWith(variables)).data());
  return CannotStart(options.command[0], errno);
}

Outcome Run(const Globals& globals, const LaunchOptions& options) {
  v1::StartSessionRequest request;
  ASSIGN_OR_RETURN(*request.mutable_config(), ToConfig(options.session));
  std::random_device random;
  const std::string tag = fmt::format("{:08x}{:08x}", random(), random());
  request.mutable_config()->mutable_selector()->set_tag(tag);
  request.mutable_config()->set_stop_on_disconnect(true);
  Interrupts interrupts;
  ASSIGN_OR_RETURN(const auto output, CaptureOutput::Open(options.output));

  std::string host = globals.host;
  std::unique_ptr<PrivateDaemon> private_daemon;
  auto daemon = Connection::Open(host, kDaemonPatienceNs);
  if (absl::IsUnavailable(daemon.status()) && host.empty()) {
    ASSIGN_OR_RETURN(private_daemon, PrivateDaemon::Start());
    host = private_daemon->host();
    daemon = private_daemon->Connect();
  }
  RETURN_IF_ERROR(daemon.status());
  ASSIGN_OR_RETURN(Variables variables, VariablesFor(host, options));
  variables[abi::kTagVariable] = tag;
  ASSIGN_OR_RETURN(const v1::Session session, (*daemon)->StartSession(request));
  SaySamplingMethod(session);

  const Ending ending = RunToEnd(options.command, variables, interrupts);
  if (!ending.started) {
    (*daemon)->DeleteSession(session.id()).IgnoreError();
    return ending.status;
  }
  Outcome collected = Collect(globals, host, *std::move(daemon), session.id(), *output);
  if (!collected.ok() && private_daemon) Say(private_daemon->KeepState());
  if (ending.status == 0) return collected;
  if (!collected.ok()) Say(MessageOf(collected.status()));
  return ending.status;
}

}  // namespace rocprofd::cli

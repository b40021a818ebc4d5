#include "client/cli/launch/process_runner.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "client/cli/launch/group_signal_detector.h"
#include "client/cli/output.h"
#include "client/connection/unix_process.h"

namespace rocprofd::cli {
namespace {

using client::ExecList;

constinit sighandler_t g_inherited_sigchld = SIG_DFL;

// Returns our environment with `changes`, as the NAME=VALUE entries that exec() takes.
std::vector<std::string> EnvironmentWith(const Variables& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains(std::string(*entry, std::strcspn(*entry, "="))))
      entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : changes) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

int CannotStart(const std::string& program, int error) {
  Say(fmt::format("cannot run {}: {}", program, std::strerror(error)));
  return error == ENOENT ? client::kExitNotFound : client::kExitCannotExecute;
}

// Returns an errno, or 0.
int Spawn(const std::vector<std::string>& command, const Variables& variables, const sigset_t& mask,
          pid_t& child) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error =
      posix_spawnp(&child, command[0].c_str(), nullptr, &attributes, ExecList(command).data(),
                   ExecList(EnvironmentWith(variables)).data());
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace

void KeepChildStatuses() { g_inherited_sigchld = std::signal(SIGCHLD, SIG_DFL); }

CommandResult RunToEnd(std::vector<std::string> command, const Variables& variables,
                       Interrupts& interrupts, const std::function<void(pid_t)>& on_start,
                       const std::function<void(int)>& on_signal) {
  pid_t child = 0;
  int error = Spawn(command, variables, interrupts.original_mask(), child);
  if (error == ENOEXEC) {  // A script without #!, which execvp() gives to the shell too.
    command.insert(command.begin(), {"/bin/sh", "-c", R"(exec "$0" "$@")"});
    error = Spawn(command, variables, interrupts.original_mask(), child);
  }
  if (error != 0) return {false, CannotStart(command[0], error)};

  // Many programs take a second signal to mean "quit without saving".
  GroupSignalDetector detector;
  if (on_start) on_start(child);
  interrupts.Handle([&](const siginfo_t& signal) {
    if (!detector.AlsoGot(signal.si_signo)) kill(child, signal.si_signo);
    if (on_signal) on_signal(signal.si_signo);
  });
  const int status = client::AwaitExit(child);
  interrupts.Ignore();  // A second Ctrl-C must not cost the capture.
  return {true, status, child};
}

void Reap(const CommandResult& result) {
  if (result.unreaped != 0) waitpid(result.unreaped, nullptr, 0);
}

int ExecCommand(const std::vector<std::string>& command, const Variables& variables) {
  std::signal(SIGCHLD, g_inherited_sigchld);
  execvpe(command[0].c_str(), ExecList(command).data(),
          ExecList(EnvironmentWith(variables)).data());
  return CannotStart(command[0], errno);
}

}  // namespace rocprofd::cli

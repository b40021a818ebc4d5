#include "client/cli/launch/process_runner.h"

#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstring>

#include "client/cli/launch/group_witness.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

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

}  // namespace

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

int Become(const std::vector<std::string>& command, const Variables& variables) {
  execvpe(command[0].c_str(), Pointers(command).data(),
          Pointers(EnvironmentWith(variables)).data());
  return CannotStart(command[0], errno);
}

}  // namespace rocprofd::cli

#include "daemon/host/children.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <mutex>
#include <set>

namespace rocprofd::daemon {
namespace {

struct Children {
  std::mutex mutex;
  std::set<pid_t> pids;
};

// The set is never destroyed, since the threads that wait for children are not joined.
Children& AllChildren() {
  static auto* const kChildren = new Children;
  return *kChildren;
}

// The child has a session of its own. All descriptors above those that are passed are closed in it.
absl::StatusOr<pid_t> Spawn(std::string_view name, std::vector<std::string> arguments,
                            const std::vector<PassedDescriptor>& descriptors, bool is_isolated) {
  std::string program = PathOfChildProgram(name);
  std::vector<char*> words = {program.data()};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
  };
  int highest = STDERR_FILENO;
  for (const PassedDescriptor& passed : descriptors) {
    posix_spawn_file_actions_adddup2(&files, passed.fd, passed.its_number);
    highest = std::max(highest, passed.its_number);
  }
  if (is_isolated) posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, highest + 1);

  sigset_t blocked;
  sigemptyset(&blocked);
  if (!is_isolated) {
    for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGPIPE}) sigaddset(&blocked, number);
  }
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  char* const no_environment[] = {nullptr};
  pid_t pid = 0;
  if (const int failure = posix_spawn(&pid, program.c_str(), &files, &attributes, words.data(),
                                      is_isolated ? no_environment : environ)) {
    return absl::ErrnoToStatus(failure, "cannot start " + program);
  }
  return pid;
}

}  // namespace

std::string PathOfChildProgram(std::string_view name) {
  std::error_code error;
  static const auto* const kPrefix = new std::filesystem::path(
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path().parent_path());
  return *kPrefix / "libexec" / name;
}

absl::StatusOr<pid_t> SpawnChild(std::string_view name, std::vector<std::string> arguments, int fd,
                                 int its_number) {
  const std::lock_guard lock(AllChildren().mutex);
  ASSIGN_OR_RETURN(const pid_t pid,
                   Spawn(name, std::move(arguments), {{fd, its_number}}, /*is_isolated=*/false));
  AllChildren().pids.insert(pid);
  return pid;
}

absl::StatusOr<pid_t> SpawnIsolatedChild(std::string_view name, std::vector<std::string> arguments,
                                         const std::vector<PassedDescriptor>& descriptors) {
  return Spawn(name, std::move(arguments), descriptors, /*is_isolated=*/true);
}

int ReapChild(pid_t pid) {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  const std::lock_guard lock(AllChildren().mutex);
  AllChildren().pids.erase(pid);
  return status;
}

bool IsOwnChild(pid_t pid) {
  const std::lock_guard lock(AllChildren().mutex);
  return AllChildren().pids.contains(pid);
}

}  // namespace rocprofd::daemon

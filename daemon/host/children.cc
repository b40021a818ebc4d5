#include "daemon/host/children.h"

#include <absl/cleanup/cleanup.h>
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

// Never destroyed, since the threads that wait for children are not joined.
Children& AllChildren() {
  static auto* const kChildren = new Children;
  return *kChildren;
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
  posix_spawn_file_actions_adddup2(&files, fd, its_number);
  posix_spawn_file_actions_addclosefrom_np(&files, std::max(its_number, STDERR_FILENO) + 1);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGPIPE}) sigaddset(&blocked, number);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  const std::lock_guard lock(AllChildren().mutex);
  pid_t pid = 0;
  if (const int failure =
          posix_spawn(&pid, program.c_str(), &files, &attributes, words.data(), environ)) {
    return absl::ErrnoToStatus(failure, "cannot start " + program);
  }
  AllChildren().pids.insert(pid);
  return pid;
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

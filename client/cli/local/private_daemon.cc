#include "client/cli/local/private_daemon.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "base/units.h"
#include "client/cli/interrupts.h"
#include "client/cli/local/agent_environment.h"
#include "client/connection/connection.h"
#include "rocprofd/abi/clock.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::cli {
namespace {

constexpr useconds_t kPollUs = 2000;
constexpr uint64_t kTimeoutNs = 30 * kSecond;
constexpr uint64_t kDyingNs = 2 * kSecond;
// The lock file also marks the directory as a private daemon's.
constexpr char kLockName[] = "/private.lock";

bool IsOursAlone(const std::string& directory) {
  struct stat about;
  return stat(directory.c_str(), &about) == 0 && about.st_uid == geteuid() &&
         (about.st_mode & 077) == 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateDaemon>> PrivateDaemon::Start() {
  std::error_code error;
  const std::filesystem::path temporary = std::filesystem::temp_directory_path(error);
  if (error)
    return absl::ErrnoToStatus(error.value(), "cannot use the directory that TMPDIR names");
  std::string directory = std::filesystem::absolute(temporary / "rocprofd-XXXXXX", error);
  if (mkdtemp(directory.data()) == nullptr) return ErrnoStatus("cannot create " + directory);
  ASSIGN_OR_RETURN(UniqueFd lock, OpenFile(directory + kLockName, O_RDWR | O_CREAT, 0600));
  flock(lock.get(), LOCK_EX);
  std::unique_ptr<PrivateDaemon> daemon(new PrivateDaemon(directory, std::move(lock)));
  RETURN_IF_ERROR(daemon->Spawn());
  return daemon;
}

absl::StatusOr<std::unique_ptr<PrivateDaemon>> PrivateDaemon::Resume(const std::string& host) {
  const absl::StatusOr<std::string> directory = client::RuntimeDirectoryOf(host);
  if (host.empty() || !directory.ok() || !IsOursAlone(*directory)) return nullptr;
  const std::string socket = *directory + "/" + abi::kClientSocketName;
  // The directory's last owner may still be using the daemon, or be waiting for it to end.
  for (const uint64_t deadline_ns = abi::BoottimeNs() + kTimeoutNs; abi::BoottimeNs() < deadline_ns;
       usleep(kPollUs)) {
    absl::StatusOr<UniqueFd> lock = OpenFile(*directory + kLockName, O_RDWR);
    if (!lock.ok() || client::ConnectToSocket(socket).ok()) break;
    if (flock(lock->get(), LOCK_EX | LOCK_NB) != 0) continue;
    std::unique_ptr<PrivateDaemon> daemon(new PrivateDaemon(*directory, *std::move(lock)));
    RETURN_IF_ERROR(daemon->Spawn());
    return daemon;
  }
  return nullptr;
}

// A daemon that has only just been killed answers no more, but takes a moment to end.
absl::Status PrivateDaemon::RestartIfDead() {
  if (!HasEnded() && client::Connection::Open(host(), kDyingNs).ok()) return absl::OkStatus();
  for (const uint64_t deadline_ns = abi::BoottimeNs() + kDyingNs; !HasEnded(); usleep(kPollUs)) {
    if (abi::BoottimeNs() > deadline_ns) return absl::OkStatus();
  }
  return Spawn();
}

PrivateDaemon::~PrivateDaemon() {
  lifeline_.Reset();
  for (const uint64_t deadline_ns = abi::BoottimeNs() + kTimeoutNs; !HasEnded(); usleep(kPollUs)) {
    if (abi::BoottimeNs() > deadline_ns) kill(pid_, SIGKILL);
  }
  const auto sessions = ListDirectory(directory_ + "/sessions");
  std::error_code harmless;
  if (sessions.ok() ? sessions->empty() : absl::IsNotFound(sessions.status()))
    std::filesystem::remove_all(directory_, harmless);
}

absl::Status PrivateDaemon::Spawn() {
  ASSIGN_OR_RETURN(const std::string program, InstalledFile("bin/rocprofd"));
  ASSIGN_OR_RETURN(const UniqueFd log,
                   OpenFile(directory_ + "/log", O_WRONLY | O_CREAT | O_APPEND));
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoStatus("cannot start a private daemon");
  const UniqueFd input(ends[0]);
  lifeline_.Reset(ends[1]);
  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int number : kJobSignals) sigaddset(&blocked, number);

  // Unlike fork(), this runs none of gRPC's handlers.
  const pid_t pid = _Fork();
  if (pid < 0) return ErrnoStatus("cannot start a private daemon");
  if (pid == 0) {
    // Signals are for the command, whose last records are still wanted.
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
    setsid();
    // The duplicate lacks close-on-exec, so the daemon holds the lock too.
    fcntl(lock_.get(), F_DUPFD, STDERR_FILENO + 1);
    dup2(input.get(), STDIN_FILENO);
    dup2(log.get(), STDOUT_FILENO);
    dup2(log.get(), STDERR_FILENO);
    execl(program.c_str(), program.c_str(), "--private", "--runtime-dir", directory_.c_str(),
          "--state-dir", directory_.c_str(), "--retention=36500d", nullptr);
    _exit(EXIT_FAILURE);
  }
  pid_ = pid;
  return AwaitReady();
}

// This avoids gRPC, whose threads would take the signals that our caller may be about to block.
absl::Status PrivateDaemon::AwaitReady() {
  for (const uint64_t deadline_ns = abi::BoottimeNs() + kTimeoutNs;; usleep(kPollUs)) {
    absl::Status reached = client::ConnectToSocket(socket()).status();
    if (!absl::IsUnavailable(reached) || abi::BoottimeNs() > deadline_ns) return reached;
    if (HasEnded()) {
      const std::string log(absl::StripAsciiWhitespace(ReadFile(directory_ + "/log").value_or("")));
      return absl::InternalError("the private daemon did not start: " +
                                 log.substr(log.rfind('\n') + 1));
    }
  }
}

bool PrivateDaemon::HasEnded() {
  if (pid_ > 0 && waitpid(pid_, nullptr, WNOHANG) != 0) pid_ = 0;
  return pid_ == 0;
}

std::string PrivateDaemon::socket() const {
  return fmt::format("{}/{}", directory_, abi::kClientSocketName);
}

}  // namespace rocprofd::cli

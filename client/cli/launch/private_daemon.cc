#include "client/cli/launch/private_daemon.h"

#include <absl/strings/ascii.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "base/files.h"
#include "base/units.h"
#include "client/cli/launch/agent_environment.h"
#include "client/connection/connection.h"
#include "rocprofd/abi/clock.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::cli {
namespace {

constexpr useconds_t kStartPollUs = 2000;
constexpr uint64_t kStartPatienceNs = 30 * kSecond;

}  // namespace

absl::StatusOr<std::unique_ptr<PrivateDaemon>> PrivateDaemon::Start() {
  ASSIGN_OR_RETURN(const std::string program, InstalledFile("bin/rocprofd"));
  std::error_code error;
  std::string directory = std::filesystem::temp_directory_path(error) / "rocprofd-XXXXXX";
  if (error)
    return absl::ErrnoToStatus(error.value(), "cannot use the directory that TMPDIR names");
  if (mkdtemp(directory.data()) == nullptr) return ErrnoStatus("cannot create " + directory);
  std::unique_ptr<PrivateDaemon> daemon(new PrivateDaemon(directory));
  ASSIGN_OR_RETURN(const UniqueFd log, OpenFile(directory + "/log", O_WRONLY | O_CREAT));

  // Unlike posix_spawn(), this can tie its life to ours; unlike fork(), it runs none of gRPC's
  // handlers.
  daemon->pid_ = _Fork();
  if (daemon->pid_ < 0) return ErrnoStatus("cannot start a private daemon");
  if (daemon->pid_ == 0) {
    setsid();  // Ctrl-C is for the command, whose last records are still wanted.
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    dup2(log.get(), STDOUT_FILENO);
    dup2(log.get(), STDERR_FILENO);
    execl(program.c_str(), program.c_str(), "--runtime-dir", directory.c_str(), "--state-dir",
          directory.c_str(), nullptr);
    _exit(EXIT_FAILURE);
  }
  RETURN_IF_ERROR(daemon->AwaitReady());
  return daemon;
}

PrivateDaemon::~PrivateDaemon() {
  if (pid_ > 0) {
    kill(pid_, SIGKILL);  // Its session has been stored, or fetched.
    waitpid(pid_, nullptr, 0);
  }
  std::error_code harmless;
  if (!keeps_state_) std::filesystem::remove_all(directory_, harmless);
}

absl::Status PrivateDaemon::AwaitReady() {
  for (const uint64_t deadline_ns = abi::BoottimeNs() + kStartPatienceNs;; usleep(kStartPollUs)) {
    absl::Status reached = client::Connection::Open(host()).status();
    if (!absl::IsUnavailable(reached) || abi::BoottimeNs() > deadline_ns) return reached;
    if (waitpid(pid_, nullptr, WNOHANG) == pid_) {
      pid_ = 0;
      const std::string log(absl::StripAsciiWhitespace(ReadFile(directory_ + "/log").value_or("")));
      return absl::InternalError("the private daemon did not start: " +
                                 log.substr(log.rfind('\n') + 1));
    }
  }
}

std::string PrivateDaemon::KeepState() {
  keeps_state_ = true;
  return fmt::format(
      "the session is kept in {0}; to fetch it, export {1}={0} and start `rocprofd --state-dir "
      "{0}`",
      directory_, abi::kRuntimeDirVariable);
}

std::string PrivateDaemon::host() const {
  return fmt::format("unix:{}/{}", directory_, abi::kClientSocketName);
}

}  // namespace rocprofd::cli

#include "client/connection/child.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "client/connection/unix_process.h"

namespace rocprofd::client {
namespace {

constexpr size_t kMaxKeptBytes = 4 * kMB;
constexpr size_t kErrorLines = 3;
constexpr uint64_t kEndTimeoutNs = 200 * kMillisecond;

std::string ContentsOf(const UniqueFd& file) {
  std::string bytes(std::clamp<off_t>(lseek(file.get(), 0, SEEK_END), 0, kMaxKeptBytes), '\0');
  bytes.resize(ReadAt(file.get(), 0, bytes).value_or(0));
  return bytes;
}

// Runs between fork and exec. A failure's errno goes to `report`.
[[noreturn]] void ExecInChild(char* const* words, Child::Streams streams, int report) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  for (const int number : {SIGINT, SIGQUIT, SIGUSR1, SIGUSR2, SIGXCPU})
    std::signal(number, SIG_IGN);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  dup2(streams.input, STDIN_FILENO);
  dup2(streams.output, STDOUT_FILENO);
  dup2(streams.errors, STDERR_FILENO);
  execvp(words[0], words);
  const int error = errno;
  [[maybe_unused]] const ssize_t written = write(report, &error, sizeof error);
  _exit(kExitCannotExecute);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Child>> Child::Start(const std::vector<std::string>& command,
                                                    Streams streams) {
  const std::string failure = "cannot run " + command[0];
  std::unique_ptr<Child> child(new Child);
  ASSIGN_OR_RETURN(const UniqueFd nothing, OpenFile("/dev/null", O_RDONLY));
  if (streams.input == kKept) streams.input = nothing.get();
  for (auto [stream, file] :
       {std::pair(&streams.output, &child->output_), std::pair(&streams.errors, &child->errors_)}) {
    if (*stream != kKept) continue;
    file->Reset(*stream = memfd_create("kept", MFD_CLOEXEC));
    if (!*file) return ErrnoStatus(failure);
  }
  const std::vector<char*> words = ExecList(command);
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return ErrnoStatus(failure);
  UniqueFd reports(ends[0]), report(ends[1]);

  std::promise<pid_t> started;
  std::future<pid_t> pid_or_error = started.get_future();
  std::packaged_task<int()> start_and_wait([&, started = std::move(started)]() mutable {
    const pid_t pid = _Fork();  // Unlike fork(), it runs none of gRPC's handlers.
    if (pid == 0) ExecInChild(words.data(), streams, report.get());
    started.set_value(pid < 0 ? -errno : pid);
    return pid < 0 ? kExitCannotExecute : AwaitExit(pid);
  });
  child->status_ = start_and_wait.get_future().share();
  child->parent_ = std::thread(std::move(start_and_wait));
  child->pid_ = pid_or_error.get();
  report.Reset();
  int error = -child->pid_;
  if (child->pid_ < 0 || TEMP_FAILURE_RETRY(read(reports.get(), &error, sizeof error)) > 0)
    return absl::ErrnoToStatus(error, failure);
  return child;
}

Child::~Child() {
  if (!parent_.joinable()) return;
  Signal(SIGTERM);  // Lets ssh put the terminal back.
  if (!Wait(kEndTimeoutNs)) Signal(SIGKILL);
  parent_.join();
  if (pid_ > 0) waitpid(pid_, nullptr, 0);
}

std::optional<int> Child::Wait(uint64_t timeout_ns) const {
  if (status_.wait_for(std::chrono::nanoseconds(timeout_ns)) != std::future_status::ready)
    return std::nullopt;
  return status_.get();
}

void Child::Signal(int number) const {
  if (pid_ > 0 && !Wait(0)) kill(pid_, number);
}

std::string Child::KeptOutput() const { return ContentsOf(output_); }

std::string Child::KeptErrors(std::string_view noise) const {
  std::vector<std::string> lines =
      absl::StrSplit(ContentsOf(errors_), absl::ByAnyChar("\r\n"), absl::SkipWhitespace());
  if (!noise.empty())
    std::erase_if(lines, [&](const std::string& line) { return line.find(noise) != line.npos; });
  return ValidUtf8(
      absl::StrJoin(lines.end() - std::min(lines.size(), kErrorLines), lines.end(), " "));
}

}  // namespace rocprofd::client

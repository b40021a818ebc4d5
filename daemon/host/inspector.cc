#include "daemon/host/inspector.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/files.h"
#include "base/text.h"
#include "daemon/host/children.h"
#include "daemon/host/inspector_protocol.h"
#include "daemon/host/kernel_files.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxErrorBytes = 512;
constexpr useconds_t kPollUs = 2000;
constexpr uid_t kNobody = 65534;

// Returns the child's wait status, or nothing if it had to be killed.
std::optional<int> Await(pid_t pid, uint64_t deadline_ns) {
  int status = 0;
  for (; abi::BoottimeNs() < deadline_ns; usleep(kPollUs)) {
    if (waitpid(pid, &status, WNOHANG) == pid) return status;
  }
  kill(pid, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return std::nullopt;
}

std::string ContentsOf(const UniqueFd& file, size_t max_bytes) {
  std::string bytes(std::clamp<off_t>(lseek(file.get(), 0, SEEK_END), 0, max_bytes), '\0');
  bytes.resize(ReadAt(file.get(), 0, bytes).value_or(0));
  return bytes;
}

}  // namespace

absl::StatusOr<std::string> RunInspector(const ProcessIdentity& process, const std::string& task,
                                         const std::vector<std::string>& arguments,
                                         uint64_t deadline_ns, size_t max_bytes) {
  absl::Status too_late = absl::DeadlineExceededError("reading it took too long");
  if (abi::BoottimeNs() >= deadline_ns) return too_late;
  // The descriptor stays that process's, even if its pid is used again.
  const absl::StatusOr<UniqueFd> folder =
      OpenFile(ProcFile(process.id.pid, ""), O_RDONLY | O_DIRECTORY);
  if (!process.id.IsAlive()) return absl::NotFoundError("it has just ended");
  RETURN_IF_ERROR(folder.status());
  const UniqueFd output(memfd_create("rocprofd-inspect", MFD_CLOEXEC));
  const UniqueFd errors(memfd_create("rocprofd-inspect", MFD_CLOEXEC));
  if (!output || !errors) return ErrnoStatus("cannot start rocprofd-inspect");

  // Root in a container is not to own the host's files.
  const uid_t owner = process.tenant.uid;
  const uid_t user = owner == 0 && !process.tenant.is_administrator() ? kNobody : owner;
  std::vector<std::string> words = {task, std::to_string(owner), std::to_string(user)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  ASSIGN_OR_RETURN(const pid_t pid, SpawnIsolatedChild("rocprofd-inspect", std::move(words),
                                                       {{output.get(), STDOUT_FILENO},
                                                        {errors.get(), STDERR_FILENO},
                                                        {folder->get(), kProcessDescriptor}}));
  const std::optional<int> status = Await(pid, deadline_ns);
  if (!status) return too_late;
  if (*status == 0) return ContentsOf(output, max_bytes);
  if (WIFSIGNALED(*status))
    return absl::InternalError(
        fmt::format("its reader was killed by signal {}", WTERMSIG(*status)));
  const std::string why = ValidUtf8(ContentsOf(errors, kMaxErrorBytes));
  return absl::FailedPreconditionError(
      absl::StrJoin(absl::StrSplit(why, absl::ByAnyChar(" \n"), absl::SkipEmpty()), " "));
}

}  // namespace rocprofd::daemon

#include "daemon/host/cleanup.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>

#include <csignal>
#include <system_error>
#include <thread>
#include <vector>

#include "base/files.h"
#include "base/random_id.h"
#include "base/units.h"
#include "daemon/host/children.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr char kProgram[] = "rocprofd-cleanup";
constexpr int kMaxChildrenForANote = 4;
constexpr useconds_t kPollUs = 2000;

using Progress = Cleanup::Progress;
using SharedProgress = std::shared_ptr<const std::atomic<Progress>>;

std::string NotesIn(const std::string& state_dir) { return state_dir + "/cleanup"; }

absl::StatusOr<pid_t> Spawn(const std::string& note_path, int note) {
  return SpawnChild(kProgram, {note_path}, note, kNoteDescriptor);
}

// Replaces a child that somebody kills, as the kernel may when memory runs out.
Progress AwaitChild(pid_t first, const std::string& path, int note) {
  absl::StatusOr<pid_t> pid = first;
  for (int count = 1; pid.ok(); pid = Spawn(path, note)) {
    const int status = ReapChild(*pid);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL) {
      unlink(path.c_str());  // One that has crashed in the runtime has had its attempt too.
      return status == 0 ? Progress::kDone : Progress::kFailed;
    }
    if (++count > kMaxChildrenForANote) break;
  }
  return Progress::kFailed;
}

absl::StatusOr<SharedProgress> StartChild(const std::string& path) {
  // A lock belongs to an open file, so the child needs one of its own.
  ASSIGN_OR_RETURN(UniqueFd note, OpenFile(path, O_RDWR));
  ASSIGN_OR_RETURN(const pid_t first, Spawn(path, note.get()));
  auto progress = std::make_shared<std::atomic<Progress>>(Progress::kPending);
  try {
    std::thread([=, note = std::move(note)]() mutable {
      const Progress outcome = AwaitChild(first, path, note.get());
      note.Reset();
      *progress = outcome;
    }).detach();
  } catch (const std::system_error&) {
    kill(first, SIGKILL);
    ReapChild(first);
    return absl::ResourceExhaustedError("the daemon could not start another thread");
  }
  return progress;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cleanup>> Cleanup::StandBy(const std::string& state_dir) {
  RETURN_IF_ERROR(MakeDirectories(NotesIn(state_dir), 0700));
  const std::string path = NotesIn(state_dir) + "/" + RandomId();
  std::unique_ptr<Cleanup> cleanup(new Cleanup);
  ASSIGN_OR_RETURN(cleanup->note_, OpenFile(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
  absl::Cleanup remove = [&] { unlink(path.c_str()); };
  if (flock(cleanup->note_.get(), LOCK_EX) != 0) return ErrnoStatus("cannot lock " + path);
  ASSIGN_OR_RETURN(cleanup->progress_, StartChild(path));
  std::move(remove).Cancel();
  return cleanup;
}

absl::StatusOr<std::unique_ptr<Cleanup>> Cleanup::Arrange(const std::string& state_dir,
                                                          const Leftover& leftover) {
  ASSIGN_OR_RETURN(std::unique_ptr<Cleanup> cleanup, StandBy(state_dir));
  absl::Status noted = cleanup->Note(leftover);
  if (noted.ok()) return cleanup;
  cleanup->Cancel();
  return noted;
}

bool Cleanup::Cancel() {
  const bool is_erased = EraseNote(note_.get());
  note_.Reset();
  return is_erased;
}

absl::Status FinishCleanups(const std::string& state_dir) {
  PathOfChildProgram(kProgram);  // This first call reads /proc, so the event loop never has to.
  const absl::StatusOr<std::vector<std::string>> names = ListDirectory(NotesIn(state_dir));
  if (!names.ok()) return absl::IsNotFound(names.status()) ? absl::OkStatus() : names.status();
  absl::Status status;
  std::vector<SharedProgress> children;
  for (const std::string& name : *names) {
    const std::string path = NotesIn(state_dir) + "/" + name;
    absl::StatusOr<SharedProgress> child = StartChild(path);
    if (child.ok()) {
      children.push_back(*std::move(child));
    } else if (access(path.c_str(), F_OK) == 0) {
      // Otherwise the earlier daemon's child has just dealt with it.
      status.Update(child.status());
    }
  }
  const uint64_t deadline_ns = abi::BoottimeNs() + kCleanupTimeoutNs;
  for (const SharedProgress& progress : children) {
    while (*progress == Progress::kPending && abi::BoottimeNs() < deadline_ns) usleep(kPollUs);
    if (*progress == Progress::kDone) continue;
    status.Update(
        absl::InternalError("could not undo all that an earlier daemon left in the GPUs"));
  }
  return status;
}

}  // namespace rocprofd::daemon

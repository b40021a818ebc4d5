// rocprofd-cleanup undoes what a killed program or daemon has left in a GPU. Only rocprofd starts
// it; daemon/host/cleanup.h says how.

#include <sys/file.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/files.h"
#include "cleanup/undo.h"

namespace rocprofd::cleanup {
namespace {

using daemon::kNoteDescriptor;
using daemon::Leftover;

constexpr int kExitUsage = 2;

const char* g_note_path = nullptr;

// A note gets one attempt, or a hung GPU would hold up every later start of the daemon. The runtime
// is not shut down, which could wait for that GPU.
[[noreturn]] void End(int status) {
  daemon::EraseNote(kNoteDescriptor);
  unlink(g_note_path);
  _exit(status);
}

void OnDeadline(int) {
  constexpr std::string_view kMessage =
      "rocprofd-cleanup: gave up, since the GPU did not answer in time; it may need a reset\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  End(EXIT_FAILURE);
}

absl::StatusOr<std::string> Undo() {
  ASSIGN_OR_RETURN(const std::optional<Leftover> leftover, daemon::ReadNote(kNoteDescriptor));
  if (!leftover) return "";
  switch (leftover->kind) {
    case Leftover::Kind::kGfxoffHold:
      return ReleaseGfxoffHold(*leftover, kNoteDescriptor);
    case Leftover::Kind::kSelectedBank:
      return DeselectBank(*leftover);
    case Leftover::Kind::kThreadTrace:
    case Leftover::Kind::kCounters:
      break;
  }
  return SwitchOff(*leftover);
}

int Main(int argc, char** argv) {
  if (argc != 2 || TEMP_FAILURE_RETRY(flock(kNoteDescriptor, LOCK_EX)) != 0) {
    std::fputs("rocprofd-cleanup is for rocprofd to start; see `rocprofd --clean-up`\n", stderr);
    return kExitUsage;
  }
  g_note_path = argv[1];
  std::signal(SIGALRM, OnDeadline);
  alarm(daemon::kCleanupDeadlineSeconds);
  const absl::StatusOr<std::string> done = Undo();
  const std::string outcome = done.ok() ? *done : MessageOf(done.status());
  if (!outcome.empty()) std::fprintf(stderr, "rocprofd-cleanup: %s\n", outcome.c_str());
  End(done.ok() ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace
}  // namespace rocprofd::cleanup

// NOLINTNEXTLINE(bugprone-exception-escape): its note is then left for the next daemon.
int main(int argc, char** argv) { return rocprofd::cleanup::Main(argc, argv); }

#include "client/cli/launch/group_signal_detector.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>

#include "base/units.h"

namespace rocprofd::cli {
namespace {

// A scheduler may signal a job's processes one after another.
constexpr timespec kTimeout{.tv_nsec = 50 * kMillisecond};

[[noreturn]] void AnswerQueries(int socket) {
  prctl(PR_SET_NAME, "signal-witness");
  dup2(socket, STDIN_FILENO);
  close_range(STDIN_FILENO + 1, ~0u, 0);
  for (char signal = 0; read(STDIN_FILENO, &signal, 1) == 1;) {
    sigset_t asked;
    sigemptyset(&asked);
    sigaddset(&asked, signal);
    const bool got_it = sigtimedwait(&asked, nullptr, &kTimeout) == signal;
    send(STDIN_FILENO, &got_it, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

GroupSignalDetector::GroupSignalDetector() {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return;
  socket_.Reset(ends[0]);
  const UniqueFd theirs(ends[1]);
  pid_ = _Fork();
  if (pid_ == 0) AnswerQueries(theirs.get());
}

GroupSignalDetector::~GroupSignalDetector() {
  if (pid_ <= 0) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool GroupSignalDetector::AlsoGot(int signal) {
  char byte = static_cast<char>(signal);
  return send(socket_.get(), &byte, 1, MSG_NOSIGNAL) == 1 && read(socket_.get(), &byte, 1) == 1 &&
         byte != 0;
}

}  // namespace rocprofd::cli

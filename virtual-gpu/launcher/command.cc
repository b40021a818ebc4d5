#include "virtual-gpu/launcher/command.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {
namespace {

constexpr int kCannotExecuteStatus = 126;
constexpr int kNotFoundStatus = 127;

}  // namespace

void ExecCommand(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  const int error = errno;
  fprintf(stderr, "rocprofd-vgpu: cannot run %s: %s\n", arguments[0], strerror(error));
  _exit(error == ENOENT ? kNotFoundStatus : kCannotExecuteStatus);
}

int SuperviseCommand(const std::vector<std::string>& command) {
  sigset_t handled;
  sigset_t original_mask;
  sigfillset(&handled);
  for (const int job_control : {SIGTSTP, SIGTTIN, SIGTTOU}) sigdelset(&handled, job_control);
  sigprocmask(SIG_BLOCK, &handled, &original_mask);
  const sighandler_t original_handler = signal(SIGCHLD, SIG_DFL);  // If ignored, we cannot wait.

  const pid_t child = fork();
  if (child < 0) ThrowErrno("cannot start " + command.front());
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);  // SIGKILL cannot be forwarded.
    signal(SIGCHLD, original_handler);
    sigprocmask(SIG_SETMASK, &original_mask, nullptr);
    ExecCommand(command);
  }

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info;
    const int number = sigwaitinfo(&handled, &info);
    // The terminal signals the whole process group, so the child already has those.
    if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL) kill(child, number);
  }
  return status;
}

void ExitLike(int wait_status) {
  if (WIFEXITED(wait_status)) exit(WEXITSTATUS(wait_status));
  const int number = WTERMSIG(wait_status);
  prctl(PR_SET_DUMPABLE, 0);  // Our core file would replace the command's.
  signal(number, SIG_DFL);
  sigset_t fatal;
  sigemptyset(&fatal);
  sigaddset(&fatal, number);
  sigprocmask(SIG_UNBLOCK, &fatal, nullptr);
  raise(number);
  exit(EXIT_FAILURE);
}

}  // namespace rocprofd::vgpu

#include "client/connection/unix_process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>

namespace rocprofd::client {

std::vector<char*> ExecList(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

int AwaitExit(pid_t child) {
  siginfo_t end{};
  TEMP_FAILURE_RETRY(waitid(P_PID, child, &end, WEXITED | WNOWAIT));
  return end.si_code == CLD_EXITED ? end.si_status : kExitSignalBase + end.si_status;
}

}  // namespace rocprofd::client

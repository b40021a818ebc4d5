// Tells a signal that was sent to us alone from one sent to our whole process group, as by a
// terminal or a job scheduler. The kernel does not say which; so a small child waits in the group,
// and is asked. Whoever runs the command owns it, and asks on the thread that takes signals.
//
// Make it while the signals in question are blocked, so that they stay pending in the child.
#pragma once

#include <sys/types.h>

#include "base/unique_fd.h"

namespace rocprofd::cli {

class GroupSignalDetector {
 public:
  GroupSignalDetector();
  ~GroupSignalDetector();

  bool AlsoGot(int signal);

 private:
  UniqueFd socket_;
  pid_t pid_ = -1;
};

}  // namespace rocprofd::cli

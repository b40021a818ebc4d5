#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace rocprofd::agent {

// Prints on standard error, but only if ROCPROFD_AGENT_LOG is set.
inline void Log(const char* what, const char* detail = "") {
  static const bool asked = std::getenv("ROCPROFD_AGENT_LOG") != nullptr;
  if (asked) dprintf(STDERR_FILENO, "rocprofd-agent[%d]: %s%s\n", getpid(), what, detail);
}

}  // namespace rocprofd::agent

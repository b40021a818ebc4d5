// Prints on standard error, but only if ROCPROFD_AGENT_LOG is set. Any thread may call it.
#pragma once

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace rocprofd::agent {

inline void Log(const char* what, const char* detail = "") {
  static const bool asked = std::getenv("ROCPROFD_AGENT_LOG") != nullptr;
  if (asked) dprintf(STDERR_FILENO, "rocprofd-agent[%d]: %s%s\n", getpid(), what, detail);
}

}  // namespace rocprofd::agent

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

// Runs bookkeeping that allocates. If memory runs out, the application must not hear of it from us.
template <typename Work>
void Guarded(Work&& work) noexcept {
  try {
    work();
  } catch (...) {
    Log("out of memory; some records will be incomplete");
  }
}

}  // namespace rocprofd::agent

// Ends a test program when a library's call fails.
#pragma once

#include <cstdio>
#include <cstdlib>

// HIP, rocFFT and RCCL each have a type of status, in which 0 is success.
template <typename Status>
void Check(Status status, const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  if (status == Status{}) return;
  fprintf(stderr, "%s:%d: failed with status %d\n", file, line, static_cast<int>(status));
  exit(EXIT_FAILURE);
}

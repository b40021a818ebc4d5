// What the HIP test programs share. Any failure prints its place and exits with status 1.
#pragma once

#include <hip/hip_runtime.h>

#include <cstdio>
#include <cstdlib>

namespace rocprofd::test {

inline void Require(bool condition, const char* expectation, const char* file = __builtin_FILE(),
                    int line = __builtin_LINE()) {
  if (condition) return;
  fflush(stdout);
  fprintf(stderr, "%s:%d: failed: %s\n", file, line, expectation);
  std::_Exit(EXIT_FAILURE);
}

inline void Check(hipError_t error, const char* file = __builtin_FILE(),
                  int line = __builtin_LINE()) {
  if (error != hipSuccess) Require(false, hipGetErrorName(error), file, line);
}

}  // namespace rocprofd::test

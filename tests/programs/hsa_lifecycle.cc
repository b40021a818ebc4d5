// Starts the runtime three times, each with more signals than the driver has events, and exits
// without shutting down the last.

#include <cstdio>
#include <cstdlib>

#include "tests/programs/hsa_helper.h"

int main() {
  using namespace rocprofd::test;
  constexpr int kCycles = 3;
  constexpr size_t kSignals = 5000;
  for (int cycle = 1;; ++cycle) {
    Runtime runtime;
    const Executable kernels(runtime, runtime.gpu());
    const Queue queue(runtime.gpu());
    const std::vector<Signal> signals(kSignals);
    for (const Signal* done : {&signals.front(), &signals.back()}) {
      queue.Dispatch(kernels.Kernel("vector_add"), *done);
      done->AwaitZero();
    }
    printf("cycle %d ok\n", cycle);
    if (cycle == kCycles) exit(EXIT_SUCCESS);
  }
}

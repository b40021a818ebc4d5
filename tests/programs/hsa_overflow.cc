// Keeps more packets pending than the ring holds, with legal flow control. They share a signal.

#include <cstdio>

#include "tests/programs/hsa_helper.h"

int main() {
  using namespace rocprofd::test;
  constexpr int kDispatches = 1000;
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Launch kernel = kernels.Kernel("vector_add");
  const Queue queue(runtime.gpu(), Queue::kSmallestSize);
  const Signal done(kDispatches);
  for (int i = 0; i < kDispatches; ++i) queue.Dispatch(kernel, done);
  done.AwaitZero();
  printf("%d dispatches\n", kDispatches);
}

// Two cooperative queues are one shared queue.

#include <cstdio>

#include "tests/programs/hsa_helper.h"

int main() {
  using namespace rocprofd::test;
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Queue first(runtime.gpu(), Queue::kDefaultSize, HSA_QUEUE_TYPE_COOPERATIVE);
  const Queue second(runtime.gpu(), Queue::kDefaultSize, HSA_QUEUE_TYPE_COOPERATIVE);
  Require(first.get() == second.get(), "the queues are one");
  second.DispatchAndWait(kernels.Kernel("all_reduce"));
  puts("shared queue ok");
}

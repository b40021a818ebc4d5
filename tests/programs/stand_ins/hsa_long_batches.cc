// Submits batches of as many dispatches as its argument says to queues of 64 packets, while the
// device waits at a barrier. Each batch is followed by one more doorbell.

#include <string>

#include "tests/programs/hsa_helper.h"

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  constexpr int kRounds = 10;
  Require(argc == 2, "the length of a batch is given");
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  for (int round = 0; round < kRounds; ++round) {
    const Queue queue(runtime.gpu(), Queue::kSmallestSize);
    const Signal gate;
    queue.Barrier({}, gate);
    // The device has mostly reached the barrier by the time that another queue has run a kernel.
    Queue(runtime.gpu(), Queue::kSmallestSize).DispatchAndWait(kernels.Kernel("relu"));
    queue.DispatchBatch(kernels.Kernel("relu"), std::stoul(argv[1]));
    queue.Dispatch(kernels.Kernel("relu"));
    gate.Store(0);
    queue.Drain();
  }
}

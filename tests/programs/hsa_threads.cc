// hsa_threads [ROUNDS]: eight threads dispatch to queues of their own and to a shared one.
//
// In a round, a thread sends each of its two queues one packet of each kind: relu with no signal,
// vector_add with a signal that all threads share, and matrix_multiply with its own, reused signal.

#include <cstdio>
#include <cstdlib>
#include <thread>

#include "tests/programs/hsa_helper.h"

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  constexpr int kThreads = 8;
  constexpr int kQueuesPerThread = 2;
  constexpr int kKindsOfPacket = 3;
  constexpr int kDefaultRounds = 100;
  const int rounds = argc > 1 ? atoi(argv[1]) : kDefaultRounds;
  const int dispatches_per_kind = kThreads * kQueuesPerThread * rounds;

  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Launch without_signal = kernels.Kernel("relu");
  const Launch with_shared_signal = kernels.Kernel("vector_add");
  const Launch with_own_signal = kernels.Kernel("matrix_multiply");
  const Queue shared_queue(runtime.gpu(), Queue::kSmallestSize);
  const Signal shared_signal(dispatches_per_kind);

  const auto work = [&] {
    const Queue own_queue(runtime.gpu(), Queue::kSmallestSize);
    const Signal own_signal;
    for (int round = 0; round < rounds; ++round) {
      for (const Queue* queue : {&own_queue, &shared_queue}) {
        own_signal.Store(1);
        queue->Dispatch(without_signal);
        queue->Dispatch(with_shared_signal, shared_signal);
        queue->Dispatch(with_own_signal, own_signal);
        own_signal.AwaitZero();
      }
    }
  };
  std::array<std::thread, kThreads> threads;
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
  shared_signal.AwaitZero();
  printf("%d dispatches\n", dispatches_per_kind * kKindsOfPacket);
}

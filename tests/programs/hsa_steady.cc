// Four threads dispatch, to queues of their own and to a shared one, at a pace that leaves the CPU
// to others. Prints "ready" at first, and "ok" after the end of its input.

#include <chrono>
#include <iostream>
#include <thread>
#include <vector>

#include "tests/programs/hsa_helper.h"

int main() {
  using namespace rocprofd::test;
  constexpr size_t kThreads = 4;
  constexpr std::chrono::milliseconds kPause(10);
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Launch relu = kernels.Kernel("relu");
  const Queue shared_queue(runtime.gpu(), Queue::kSmallestSize);

  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&](const std::stop_token& stop) {
      const Queue own_queue(runtime.gpu(), Queue::kSmallestSize);
      const Signal done;
      while (!stop.stop_requested()) {
        done.Store(1);
        shared_queue.Dispatch(relu);
        own_queue.Dispatch(relu, done);
        std::this_thread::sleep_for(kPause);
        done.AwaitZero();
      }
    });
  }
  std::cout << "ready\n" << std::flush;
  std::cin.get();
  threads.clear();
  shared_queue.Drain();
  std::cout << "ok\n";
}

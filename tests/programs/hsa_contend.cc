// hsa_contend plain|cooperative [ROUNDS]: eight threads share one ring, of 64 unless it is the
// runtime's cooperative one. They launch singly, in batches with one doorbell, and with a signal to
// wait for, and reserve their slots by adding and by compare-and-swap. The ring holds only
// dispatches, and each has its index, plus one, as the width of its grid.
//
// Without ROUNDS it prints "ready", answers each line of its input with the read index and the
// write index, and goes on to the end of that input.

#include <atomic>
#include <iostream>
#include <string>
#include <thread>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

constexpr int kThreads = 8;
constexpr uint32_t kBatch = 5;

void Submit(const Queue& queue, Launch launch, uint64_t first, uint32_t count, hsa_signal_t done) {
  queue.AwaitRoom(first + count - 1);
  for (uint64_t index = first; index < first + count; ++index) {
    launch.grid[0] = index + 1;
    queue.Fill(index, launch, done);
  }
  hsa_signal_store_screlease(queue.get()->doorbell_signal, first + count - 1);
}

void Work(const Queue& queue, const Launch& launch, const std::atomic<int64_t>& rounds) {
  const Signal done;
  for (int64_t round = 0; round < rounds; ++round) {
    Submit(queue, launch, hsa_queue_add_write_index_relaxed(queue.get(), 1), 1, {});
    Submit(queue, launch, hsa_queue_add_write_index_screlease(queue.get(), kBatch), kBatch, {});
    Submit(queue, launch, queue.ReserveBySwap(), 1, {});
    done.Store(1);
    Submit(queue, launch, hsa_queue_add_write_index_scacq_screl(queue.get(), 1), 1, done);
    done.AwaitZero();
  }
}

void Main(bool is_cooperative, const char* rounds_argument) {
  Runtime runtime;
  const Executable kernels(runtime, runtime.gpu());
  const Launch launch = kernels.Kernel("relu");
  const Queue queue(runtime.gpu(), Queue::kSmallestSize,
                    is_cooperative ? HSA_QUEUE_TYPE_COOPERATIVE : HSA_QUEUE_TYPE_MULTI);
  std::atomic<int64_t> rounds = rounds_argument ? std::stoll(rounds_argument) : INT64_MAX;
  std::array<std::thread, kThreads> threads;
  for (std::thread& thread : threads) thread = std::thread([&] { Work(queue, launch, rounds); });
  if (rounds_argument == nullptr) {
    std::cout << "ready\n" << std::flush;
    for (std::string line; std::getline(std::cin, line); std::cout.flush()) {
      std::cout << hsa_queue_load_read_index_scacquire(queue.get()) << ' ';
      std::cout << hsa_queue_load_write_index_scacquire(queue.get()) << '\n';
    }
    rounds = 0;
  }
  for (std::thread& thread : threads) thread.join();
  std::cout << hsa_queue_load_write_index_scacquire(queue.get()) << " dispatches\n";
}

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  rocprofd::test::Require(argc >= 2, "the kind of queue is given");
  rocprofd::test::Main(argv[1] == std::string("cooperative"), argv[2]);
}

// hsa_rendezvous [ROUNDS]: in each round, runs all_reduce on every visible GPU and waits for all.

#include <cstdio>
#include <cstdlib>
#include <deque>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

// One participant of the collective.
struct Rank {
  Rank(Runtime& runtime, hsa_agent_t gpu) : kernels(runtime, gpu), queue(gpu) {}

  Executable kernels;
  Queue queue;
  Signal done;
};

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  constexpr int kDefaultRounds = 5;
  const int rounds = argc > 1 ? atoi(argv[1]) : kDefaultRounds;

  Runtime runtime;
  std::deque<Rank> ranks;
  for (const hsa_agent_t gpu : runtime.gpus()) ranks.emplace_back(runtime, gpu);
  for (int round = 0; round < rounds; ++round) {
    for (const Rank& rank : ranks) {
      rank.done.Store(1);
      rank.queue.Dispatch(rank.kernels.Kernel("all_reduce"), rank.done);
    }
    for (const Rank& rank : ranks) rank.done.AwaitZero();
  }
  printf("%d rounds on %zu GPUs\n", rounds, ranks.size());
}

// Dispatches with timestamps, behind barriers, with an asynchronous handler and around the ring.

#include <cstdio>

#include "tests/programs/hsa_helper.h"

namespace rocprofd::test {
namespace {

// The runtime's translation of a real GPU's time is only so exact.
constexpr uint64_t kClockToleranceNs = 1'000'000;

void ReadTimestamps(hsa_agent_t gpu, const Queue& queue, const Launch& kernel) {
  Check(hsa_amd_profiling_set_profiler_enabled(queue.get(), 1));
  const Signal done;
  const uint64_t before = SystemTime();
  queue.Dispatch(kernel, done);
  done.AwaitZero();
  const uint64_t after = SystemTime();
  hsa_amd_profiling_dispatch_time_t time;
  Check(hsa_amd_profiling_get_dispatch_time(gpu, done, &time));
  Require(before <= time.start + kClockToleranceNs && time.start <= time.end &&
              time.end <= after + kClockToleranceNs,
          "the kernel ran between its submission and its completion");
  puts("timestamps ok");
}

void WaitBehindBarrier(hsa_agent_t gpu, const Queue& queue, const Launch& kernel,
                       hsa_packet_type_t barrier) {
  const Signal gate;
  const Signal done;
  queue.Barrier({}, gate, barrier);
  queue.Dispatch(kernel, done);
  Queue(gpu).DispatchAndWait(kernel);
  Require(done.Load() == 1, "the barrier holds its own queue, and no other");
  gate.Store(0);
  done.AwaitZero();
  puts("barrier ok");
}

void CallHandler(const Queue& queue, const Launch& kernel) {
  const Signal done;
  Signal handled;
  const auto handler = [](hsa_signal_value_t, void* signal) {
    static_cast<Signal*>(signal)->Store(0);
    return false;
  };
  Check(hsa_amd_signal_async_handler(done, HSA_SIGNAL_CONDITION_EQ, 0, handler, &handled));
  queue.Dispatch(kernel, done);
  handled.AwaitZero();
  puts("handler ok");
}

void WrapAroundRing(const Queue& queue, const Launch& kernel) {
  constexpr int kRounds = 20;
  constexpr int kDispatchesPerRound = 50;
  for (int round = 0; round < kRounds; ++round) {
    const Signal done(kDispatchesPerRound);
    for (int i = 0; i < kDispatchesPerRound; ++i) queue.Dispatch(kernel, done);
    done.AwaitZero();
  }
  puts("wrap ok");
}

void Run() {
  Runtime runtime;
  const hsa_agent_t gpu = runtime.gpu();
  const Executable kernels(runtime, gpu);
  const Queue queue(gpu, Queue::kSmallestSize);
  queue.DispatchAndWait(kernels.Kernel("relu"));
  ReadTimestamps(gpu, queue, kernels.Kernel("matrix_multiply"));
  WaitBehindBarrier(gpu, queue, kernels.Kernel("relu"), HSA_PACKET_TYPE_BARRIER_AND);
  WaitBehindBarrier(gpu, queue, kernels.Kernel("relu"), HSA_PACKET_TYPE_BARRIER_OR);
  CallHandler(queue, kernels.Kernel("relu"));
  WrapAroundRing(queue, kernels.Kernel("vector_add"));
}

}  // namespace
}  // namespace rocprofd::test

int main() { rocprofd::test::Run(); }

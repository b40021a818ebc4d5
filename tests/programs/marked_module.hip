// A library that uses ROCTx and HIP. The tests load it as Python loads PyTorch, privately.

#include <thread>

#include "tests/programs/hip_helper.h"
#include "tests/programs/roctx.h"

__global__ void step(int* values) { ++values[threadIdx.x]; }

extern "C" int RunMarkedSteps() {
  using namespace rocprofd::test;
  constexpr int kThreads = 64;
  Require(roctxRangePushA("before the first GPU call") == 0, "ranges count from 0");
  int* values = nullptr;
  Check(hipMalloc(&values, kThreads * sizeof(int)));
  const uint64_t handed_over = roctxRangeStartA("across threads");
  for (int i = 0; i < 3; ++i) {
    Require(roctxRangePushA("step") == 1, "ranges nest");
    step<<<2, kThreads>>>(values);
    Check(hipDeviceSynchronize());
    roctxRangePop();
  }
  roctxMarkA("a \"quoted\", mark");
  std::thread(roctxRangeStop, handed_over).join();
  Check(hipFree(values));
  roctxRangePop();
  Require(roctxRangePop() < 0, "one pop too many is refused");
  roctxRangePushA("never closed");
  return 0;
}

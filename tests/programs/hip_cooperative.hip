// Ordinary and cooperative launches in turn. HIP sends the latter to a queue that it shares.

#include "tests/programs/hip_helper.h"

__global__ void ordinary(int* values) { values[threadIdx.x] += 1; }
__global__ void cooperative(int* values) { values[threadIdx.x] *= 2; }

int main() {
  using namespace rocprofd::test;
  constexpr int kRounds = 20;
  constexpr int kThreads = 64;
  int* values = nullptr;
  Check(hipMalloc(&values, kThreads * sizeof(int)));
  void* arguments[] = {&values};
  for (int round = 0; round < kRounds; ++round) {
    ordinary<<<1, kThreads>>>(values);
    Check(hipLaunchCooperativeKernel(reinterpret_cast<const void*>(cooperative), dim3(2),
                                     dim3(kThreads), arguments, 0, nullptr));
  }
  Check(hipDeviceSynchronize());
  Check(hipFree(values));
}

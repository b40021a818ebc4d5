// hip_incident POINTER [two-streams]: runs `prepare` twice and then `suspect`, for which tests set
// an event of the virtual GPU. POINTER is `suspect`'s argument: valid, freed, past-end or null. It
// first prints the address of its 64 MB buffer.

#include <string_view>

#include "tests/programs/hip_helper.h"

__global__ void prepare(float* values) { values[threadIdx.x] = 1; }
__global__ void bystander(float* values) { values[threadIdx.x] += 1; }
__global__ void suspect(float* values) { values[threadIdx.x] *= 2; }

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  constexpr size_t kBytes = 64 << 20, kOffset = 1 << 20;
  Require(argc >= 2, "there is an argument");
  const std::string_view pointer = argv[1];

  char *buffer = nullptr, *other = nullptr;
  Check(hipMalloc(&other, kBytes));
  Check(hipMalloc(&buffer, kBytes));
  printf("%p\n", static_cast<void*>(buffer));
  fflush(stdout);
  hipStream_t first, second;
  Check(hipStreamCreate(&first));
  Check(hipStreamCreate(&second));
  for (hipStream_t stream : {first, second}) {
    hipLaunchKernelGGL(prepare, 1, 64, 0, stream, reinterpret_cast<float*>(buffer));
    Check(hipStreamSynchronize(stream));
  }

  if (pointer == "freed") Check(hipFree(buffer));
  char* argument = buffer + (pointer == "past-end" ? kBytes : kOffset);
  if (pointer == "null") argument = nullptr;
  if (argc > 2) hipLaunchKernelGGL(bystander, 1, 64, 0, second, reinterpret_cast<float*>(other));
  hipLaunchKernelGGL(suspect, 1, 64, 0, first, reinterpret_cast<float*>(argument));
  Check(hipStreamSynchronize(first));
}

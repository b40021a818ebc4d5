// Runs rocFFT in one, two and three dimensions, with kernels that it compiles on the way.

#include <hip/hip_runtime_api.h>
#include <rocfft/rocfft.h>

#include <complex>
#include <vector>

#include "tests/real_software/check.h"

namespace {

void Transform(const std::vector<size_t>& lengths) {
  constexpr int kRepeats = 50;
  size_t points = 1;
  for (const size_t length : lengths) points *= length;
  std::vector<std::complex<float>> host(points);
  const size_t bytes = points * sizeof host[0];

  rocfft_plan plan;
  Check(rocfft_plan_create(&plan, rocfft_placement_inplace, rocfft_transform_type_complex_forward,
                           rocfft_precision_single, lengths.size(), lengths.data(), 1, nullptr));
  void* device = nullptr;
  Check(hipMalloc(&device, bytes));
  Check(hipMemcpy(device, host.data(), bytes, hipMemcpyHostToDevice));
  for (int i = 0; i < kRepeats; ++i) Check(rocfft_execute(plan, &device, nullptr, nullptr));
  Check(hipMemcpy(host.data(), device, bytes, hipMemcpyDeviceToHost));
  Check(hipFree(device));
  Check(rocfft_plan_destroy(plan));
}

}  // namespace

int main() {
  Check(rocfft_setup());
  Transform({1024});
  Transform({256, 256});
  Transform({64, 64, 64});
  Check(rocfft_cleanup());
}

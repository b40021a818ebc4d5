// Copies, fills, streams and events on every GPU. Lines that start with "elapsed" give the
// milliseconds between two events around 100 kernels; all other output is the same on every run.

#include <algorithm>
#include <atomic>
#include <vector>

#include "tests/programs/hip_helper.h"

__global__ void increment(int* values) { ++values[threadIdx.x]; }

namespace rocprofd::test {
namespace {

std::vector<char> Pattern(size_t bytes) {
  constexpr size_t kPeriod = 251;
  std::vector<char> pattern(bytes);
  for (size_t i = 0; i < bytes; ++i) pattern[i] = static_cast<char>(i % kPeriod + 1);
  return pattern;
}

void CopyAndFill(size_t bytes, size_t offset) {
  std::vector<char> expected = Pattern(bytes);
  std::vector<char> result(bytes);
  char* first = nullptr;
  char* second = nullptr;
  Check(hipMalloc(&first, bytes));
  Check(hipMalloc(&second, bytes + offset));
  Check(hipMemcpy(first, expected.data(), bytes, hipMemcpyHostToDevice));
  Check(hipMemcpy(second + offset, first, bytes, hipMemcpyDeviceToDevice));
  Check(hipMemcpy(result.data(), second + offset, bytes, hipMemcpyDeviceToHost));
  Require(result == expected, "the data came back");

  constexpr char kFill = 0x5a;
  Check(hipMemset(first + bytes / 3, kFill, bytes / 2));
  std::fill_n(&expected[bytes / 3], bytes / 2, kFill);
  Check(hipMemcpy(result.data(), first, bytes, hipMemcpyDeviceToHost));
  Require(result == expected, "the fill covers its range and no more");
  Check(hipFree(first));
  Check(hipFree(second));
}

void CopyRectangle() {
  constexpr size_t kWidth = 100;
  constexpr size_t kHeight = 40;
  const std::vector<char> expected = Pattern(kWidth * kHeight);
  char* pinned = nullptr;
  void* device = nullptr;
  size_t pitch = 0;
  Check(hipHostMalloc(&pinned, expected.size()));
  Check(hipMallocPitch(&device, &pitch, kWidth, kHeight));
  std::copy(expected.begin(), expected.end(), pinned);
  Check(hipMemcpy2D(device, pitch, pinned, kWidth, kWidth, kHeight, hipMemcpyHostToDevice));
  std::fill_n(pinned, expected.size(), 0);
  Check(hipMemcpy2D(pinned, kWidth, device, pitch, kWidth, kHeight, hipMemcpyDeviceToHost));
  Require(std::equal(expected.begin(), expected.end(), pinned), "the rectangle came back");
  Check(hipFree(device));
  Check(hipHostFree(pinned));
}

// One stream uploads and computes; the other waits for that, downloads and calls back.
void ChainStreams() {
  constexpr int kKernels = 100;
  constexpr int kThreads = 64;
  constexpr size_t kValues = 1 << 18;
  constexpr size_t kBytes = kValues * sizeof(int);
  constexpr int kMarker = 42;
  int* device = nullptr;
  int* input = nullptr;
  int* output = nullptr;
  hipStream_t compute, download;
  hipEvent_t start, stop;
  Check(hipMalloc(&device, kBytes));
  Check(hipHostMalloc(&input, kBytes));
  Check(hipHostMalloc(&output, kBytes));
  for (hipStream_t* stream : {&compute, &download}) Check(hipStreamCreate(stream));
  for (hipEvent_t* event : {&start, &stop}) Check(hipEventCreate(event));

  increment<<<1, kThreads, 0, compute>>>(device);  // Loads the code outside the timed part.
  input[kValues - 1] = kMarker;
  Check(hipMemcpyAsync(device, input, kBytes, hipMemcpyHostToDevice, compute));
  Check(hipEventRecord(start, compute));
  for (int i = 0; i < kKernels; ++i) increment<<<1, kThreads, 0, compute>>>(device);
  Check(hipGetLastError());
  Check(hipEventRecord(stop, compute));

  Check(hipStreamWaitEvent(download, stop, 0));
  Check(hipMemcpyAsync(output, device, kBytes, hipMemcpyDeviceToHost, download));
  std::atomic<bool> called = false;
  const auto callback = [](hipStream_t, hipError_t, void* flag) {
    *static_cast<std::atomic<bool>*>(flag) = true;
  };
  Check(hipStreamAddCallback(download, callback, &called, 0));
  Check(hipStreamSynchronize(download));
  Require(output[kValues - 1] == kMarker, "the download followed the upload");
  Require(called, "the callback ran");

  float milliseconds = 0;
  Check(hipEventSynchronize(stop));
  Check(hipEventElapsedTime(&milliseconds, start, stop));
  printf("elapsed %.3f\n", milliseconds);

  for (hipEvent_t event : {start, stop}) Check(hipEventDestroy(event));
  for (hipStream_t stream : {compute, download}) Check(hipStreamDestroy(stream));
  for (int* pinned : {input, output}) Check(hipHostFree(pinned));
  Check(hipFree(device));
}

}  // namespace
}  // namespace rocprofd::test

int main() {
  using namespace rocprofd::test;
  int devices = 0;
  Check(hipGetDeviceCount(&devices));
  for (int device = 0; device < devices; ++device) {
    Check(hipSetDevice(device));
    // HIP chooses among several ways to copy, by size and by alignment.
    for (const size_t bytes : {1, 1001, 1 << 16, (8 << 20) + 3}) {
      for (const size_t offset : {0, 1, 16}) CopyAndFill(bytes, offset);
    }
    CopyRectangle();
    ChainStreams();
    printf("device %d ok\n", device);
  }
}

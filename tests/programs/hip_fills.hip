// Fills and copies that HIP does with kernels which few programs cause. Prints "ok".

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <vector>

#include "tests/programs/hip_helper.h"

// Every HIP has this kernel, but none of those in the tests chooses it. The virtual GPU goes by the
// name and the arguments, so it takes this one for HIP's.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" __global__ void __amd_rocclr_copyBufferAligned(char* /*source*/, char* /*destination*/,
                                                          uint64_t /*source_offset*/,
                                                          uint64_t /*destination_offset*/,
                                                          uint64_t /*elements*/,
                                                          uint32_t /*alignment*/) {}

namespace rocprofd::test {
namespace {

constexpr size_t kBytes = 1 << 16;

// A buffer on the GPU, and what it should hold.
struct Mirrored {
  Mirrored() {
    std::iota(expected.begin(), expected.end(), 0);
    Check(hipMalloc(&device, kBytes));
    Check(hipMemcpy(device, expected.data(), kBytes, hipMemcpyHostToDevice));
  }
  ~Mirrored() { Check(hipFree(device)); }

  bool Agrees() const {
    std::vector<char> found(kBytes);
    Check(hipMemcpy(found.data(), device, kBytes, hipMemcpyDeviceToHost));
    return found == expected;
  }

  char* device = nullptr;
  std::vector<char> expected = std::vector<char>(kBytes);
};

void FillRectangle(size_t offset, size_t width) {
  constexpr size_t kPitch = 512;
  constexpr size_t kHeight = 40;
  constexpr char kFill = 0x5a;
  Mirrored buffer;
  Check(hipMemset2D(buffer.device + offset, kPitch, kFill, width, kHeight));
  for (size_t y = 0; y < kHeight; ++y)
    std::fill_n(&buffer.expected[offset + y * kPitch], width, kFill);
  Require(buffer.Agrees(), "the fill covers its rectangle and no more");
}

void CopyAligned(uint32_t alignment) {
  constexpr uint64_t kFrom = 3;
  constexpr uint64_t kTo = 1001;
  constexpr uint64_t kElements = 77;
  Mirrored buffer;
  __amd_rocclr_copyBufferAligned<<<1, kElements>>>(buffer.device, buffer.device, kFrom, kTo,
                                                   kElements, alignment);
  std::copy_n(&buffer.expected[kFrom * alignment], kElements * alignment,
              &buffer.expected[kTo * alignment]);
  Require(buffer.Agrees(), "the copy covers its elements and no more");
}

}  // namespace
}  // namespace rocprofd::test

int main() {
  using namespace rocprofd::test;
  for (const size_t offset : {0, 3, 64}) {
    for (const size_t width : {1, 101, 256}) FillRectangle(offset, width);
  }
  for (const uint32_t alignment : {4, 16}) CopyAligned(alignment);
  puts("ok");
}

// Copies and fills of many sizes on two GPUs, each inside a ROCTx range whose text says what it is:
// "SOURCE DESTINATION BYTES", with each end "host" or a GPU's index, and "fill" for a fill's
// source. HIP gives some to a copy engine and makes others with kernels of its own.

#include <dlfcn.h>

#include <string>

#include "tests/programs/hip_helper.h"

namespace rocprofd::test {
namespace {

constexpr size_t kLargest = (4 << 20) + 3;
constexpr size_t kSlack = 64;

struct Buffer {
  std::string name;
  char* data = nullptr;
};

template <typename Call>
void InRange(const std::string& from, const Buffer& to, size_t bytes, Call call) {
  const auto push = reinterpret_cast<int (*)(const char*)>(dlsym(RTLD_DEFAULT, "roctxRangePushA"));
  const auto pop = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "roctxRangePop"));
  Require(push != nullptr && pop != nullptr, "the agent is loaded");
  push((from + ' ' + to.name + ' ' + std::to_string(bytes)).c_str());
  Check(call());
  Check(hipDeviceSynchronize());
  pop();
}

void Main() {
  Buffer host{"host"}, first{"0"}, second{"0"}, peer{"1"};
  Check(hipSetDevice(1));
  Check(hipMalloc(&peer.data, kLargest + kSlack));
  Check(hipSetDevice(0));
  Check(hipDeviceEnablePeerAccess(1, 0));
  Check(hipHostMalloc(&host.data, kLargest + kSlack));
  for (Buffer* buffer : {&first, &second}) Check(hipMalloc(&buffer->data, kLargest + kSlack));

  const std::pair<const Buffer&, const Buffer&> routes[] = {
      {host, first}, {first, host}, {first, second}, {first, peer}, {peer, first}};
  for (const size_t bytes : {size_t{3}, size_t{1001}, size_t{1} << 16, kLargest}) {
    for (const size_t offset : {0, 1}) {
      for (const auto& route : routes) {
        InRange(route.first.name, route.second, bytes, [&] {
          return hipMemcpyAsync(route.second.data + offset, route.first.data, bytes,
                                hipMemcpyDefault);
        });
      }
      // HIP 5.2 gets the size wrong if a fill ends before the first aligned address.
      char* start = first.data + (bytes > kSlack ? offset : 0);
      InRange("fill", first, bytes, [&] { return hipMemsetAsync(start, 7, bytes); });
    }
  }
  constexpr size_t kWidth = 100, kHeight = 40, kPitch = 256;
  InRange(first.name, second, kWidth * kHeight, [&] {
    return hipMemcpy2DAsync(second.data, kPitch, first.data, kPitch, kWidth, kHeight,
                            hipMemcpyDeviceToDevice);
  });
  InRange("fill", first, kWidth * kHeight,
          [&] { return hipMemset2DAsync(first.data, kPitch, 7, kWidth, kHeight); });
}

}  // namespace
}  // namespace rocprofd::test

int main() { rocprofd::test::Main(); }

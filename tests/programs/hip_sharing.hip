// hip_sharing ROLE: memory that has more than one name.
//
//   export   fills a buffer, prints its IPC handle, and checks the answer after a line of input
//   import   reads that handle, checks the buffer, and writes the answer
//   pool     allocates in stream order, which HIP 7 does by mapping pieces side by side
//
// Each prints "ok" at its end.

#include <iostream>
#include <string>
#include <vector>

#include "tests/programs/hip_helper.h"

namespace rocprofd::test {
namespace {

// The runtime carves the smaller buffer from a block that it shares whole.
constexpr size_t kSizes[] = {12'288, 5 << 20};
constexpr char kQuestion = 'q';
constexpr char kAnswer = 'a';

std::vector<char> Pattern(size_t bytes, char seed) {
  constexpr size_t kPeriod = 251;
  std::vector<char> pattern(bytes);
  for (size_t i = 0; i < bytes; ++i) pattern[i] = static_cast<char>(seed + i % kPeriod);
  return pattern;
}

void Write(void* device, size_t bytes, char seed) {
  Check(hipMemcpy(device, Pattern(bytes, seed).data(), bytes, hipMemcpyHostToDevice));
  Check(hipDeviceSynchronize());
}

bool Holds(const void* device, size_t bytes, char seed) {
  std::vector<char> found(bytes);
  Check(hipMemcpy(found.data(), device, bytes, hipMemcpyDeviceToHost));
  return found == Pattern(bytes, seed);
}

void Export() {
  void* neighbour = nullptr;
  Check(hipMalloc(&neighbour, kSizes[0]));
  Write(neighbour, kSizes[0], 0);
  for (const size_t bytes : kSizes) {
    void* buffer = nullptr;
    hipIpcMemHandle_t handle;
    Check(hipMalloc(&buffer, bytes));
    Write(buffer, bytes, kQuestion);
    Check(hipIpcGetMemHandle(&handle, buffer));
    for (const char byte : handle.reserved) std::cout << int{byte} << ' ';
    std::cout << '\n' << std::flush;
    std::string line;
    std::getline(std::cin, line);
    Require(Holds(buffer, bytes, kAnswer), "the other process's answer arrived");
    Check(hipFree(buffer));
  }
  Require(Holds(neighbour, kSizes[0], 0), "the rest of the block is as it was");
}

// HIP 6 changed the value of hipIpcMemLazyEnablePeerAccess, and insists on it.
unsigned LazyPeerAccessFlag() {
  constexpr int kHip6 = 60'000'000;
  int version = 0;
  Check(hipRuntimeGetVersion(&version));
  return version >= kHip6 ? 1 : 0;
}

void Import() {
  for (const size_t bytes : kSizes) {
    hipIpcMemHandle_t handle;
    for (char& byte : handle.reserved) {
      int number = 0;
      std::cin >> number;
      byte = static_cast<char>(number);
    }
    void* buffer = nullptr;
    Check(hipIpcOpenMemHandle(&buffer, handle, LazyPeerAccessFlag()));
    Require(Holds(buffer, bytes, kQuestion), "what was written before the export is there");
    Write(buffer, bytes, kAnswer);
    Check(hipIpcCloseMemHandle(buffer));
    std::cout << "answered\n" << std::flush;
  }
}

void AllocateFromPool() {
  hipStream_t stream;
  Check(hipStreamCreate(&stream));
  for (const size_t bytes : {1 << 20, 70 << 20, 100}) {
    void* buffers[2] = {};
    for (void*& buffer : buffers) Check(hipMallocAsync(&buffer, bytes, stream));
    Check(hipStreamSynchronize(stream));
    Write(buffers[0], bytes, kQuestion);
    Check(hipMemcpyAsync(buffers[1], buffers[0], bytes, hipMemcpyDeviceToDevice, stream));
    Check(hipMemsetAsync(buffers[0], 0, bytes, stream));
    Check(hipStreamSynchronize(stream));
    Require(Holds(buffers[1], bytes, kQuestion), "the copy arrived");
    for (void* buffer : buffers) Check(hipFreeAsync(buffer, stream));
  }
  Check(hipStreamSynchronize(stream));
  Check(hipStreamDestroy(stream));
}

}  // namespace
}  // namespace rocprofd::test

int main(int argc, char** argv) {
  using namespace rocprofd::test;
  const std::string role = argc == 2 ? argv[1] : "";
  Require(role == "export" || role == "import" || role == "pool", "the role is known");
  int devices = 0;
  Check(hipGetDeviceCount(&devices));
  if (role == "import") Check(hipSetDevice(devices - 1));
  (role == "export" ? Export : role == "import" ? Import : AllocateFromPool)();
  std::cout << "ok\n";
}

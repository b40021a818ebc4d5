// hip_exhaust: allocates until the GPU is full, prints how many bytes it got, and frees them.

#include <vector>

#include "tests/programs/hip_helper.h"

int main() {
  using namespace rocprofd::test;
  constexpr size_t kBlockBytes = size_t{3} << 30;
  std::vector<void*> blocks;
  for (void* block = nullptr; hipMalloc(&block, kBlockBytes) == hipSuccess;) {
    blocks.push_back(block);
  }
  printf("%zu\n", blocks.size() * kBlockBytes);
  for (void* block : blocks) Check(hipFree(block));
}

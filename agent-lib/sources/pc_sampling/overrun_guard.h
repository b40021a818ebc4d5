// ROCr 6.3 clears four times as much as its sample buffer holds, and so zeroes whatever follows
// that in fine-grained VRAM. While a guard lives, the runtime's best-fit allocator has one hole of
// exactly the buffer's size, and what follows the hole is ours. From ROCm 7.0 it does nothing. It
// lives on the sampling thread's stack.
#pragma once

#include <cstddef>
#include <vector>

#include "agent-lib/hsa/devices.h"

namespace rocprofd::agent {

class OverrunGuard {
 public:
  // Five pieces of this size must fit in one of the allocator's 2 MB blocks.
  static constexpr size_t kHoleBytes = 384 << 10;

  explicit OverrunGuard(const Device& gpu);
  OverrunGuard(const OverrunGuard&) = delete;
  ~OverrunGuard();

  bool is_safe() const { return is_safe_; }

 private:
  std::vector<void*> pieces_;
  bool is_safe_ = false;
};

}  // namespace rocprofd::agent

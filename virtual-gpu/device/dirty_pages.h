// What the GPUs have written into their L2 caches, and not yet back to memory. On hardware the host
// would read stale data there. Here the pages are closed to it, and touching one is a fault. The
// Device owns it.
//
// It can miss a stale read: it follows only whole pages, and a limited number of writes.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace rocprofd::vgpu {

class DirtyPages {
 public:
  void Add(uint32_t gpu_index, std::span<std::byte> written);
  // A packet has ended with no fence of system scope.
  void CloseToHost(uint32_t gpu_index);
  void WriteBack(uint32_t gpu_index);
  // Must be called before the bytes are freed, and before the device, which is a host thread too,
  // uses them.
  void Forget(std::span<std::byte> bytes) {
    if (count_ > 0) ForgetOverlaps(bytes);
  }

  // A signal handler may call this.
  bool IsClosed(uintptr_t address) const;

 private:
  struct Range {
    std::atomic<uintptr_t> begin = 0;
    std::atomic<uintptr_t> end = 0;  // 0 if the entry is free.
    uint32_t gpu_index = 0;
    bool closed = false;
  };

  void ForgetOverlaps(std::span<std::byte> bytes);
  void Remove(Range& range);

  std::array<Range, 16> ranges_;
  size_t count_ = 0;
};

}  // namespace rocprofd::vgpu

// A process's memory as its GPUs see it. The Device owns the AddressSpace, which changes only while
// the engine is paused.
#pragma once

#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

#include "virtual-gpu/device/dirty_pages.h"
#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {

// A range of GPU addresses. Pinned user memory is at a different address on the host, and so are
// the pages behind VRAM that the host may not touch.
struct Allocation {
  uint64_t gpu_address;
  uint64_t host_address;
  uint64_t size;
  std::bitset<kMaxGpus> mapped_on;  // By GPU index.
  bool coarse_grained = false;      // The host sees a GPU's writes only after a fence.
};

// What a process has mapped on any GPU, by GPU address.
using AddressSpace = std::map<uint64_t, Allocation>;

// Memory as one GPU sees it. Touching what is not mapped on that GPU is a fault.
class GpuMemory {
 public:
  // Without `dirty_pages`, the GPU has no cache.
  GpuMemory(const AddressSpace& space, const GpuIdentity& gpu, DirtyPages* dirty_pages = nullptr)
      : space_(space), gpu_(gpu), dirty_pages_(dirty_pages) {}

  // Returns the view of an engine whose writes go straight to memory.
  GpuMemory BypassingCache() const;

  // Returns null unless the whole range is in one allocation that is mapped on this GPU.
  const Allocation* Find(uint64_t address, uint64_t size) const;

  // `what` names the access in the message of a fault.
  std::span<std::byte> Bytes(uint64_t address, uint64_t size, const char* what) const;

  template <typename T>
  T& At(uint64_t address, const char* what) const {
    if (address % alignof(T) != 0) FaultMisaligned(address, what);
    return *reinterpret_cast<T*>(Bytes(address, sizeof(T), what).data());
  }

  template <typename T>
  std::atomic_ref<T> AtomicAt(uint64_t address, const char* what) const {
    return std::atomic_ref<T>(At<T>(address, what));
  }

  // A copy or a fill carries on from one allocation into the next, if there is no gap between them.
  void Copy(uint64_t destination, uint64_t source, uint64_t size) const;
  void Fill(uint64_t destination, uint64_t size, std::span<const std::byte> pattern) const;
  // Notes a write through the cache. Copy and Fill do so themselves.
  void LeaveInCache(uint64_t address, uint64_t size) const;

  const GpuIdentity& gpu() const { return gpu_; }

 private:
  // Returns as much of the range as lies in one allocation.
  std::span<std::byte> FirstPiece(uint64_t address, uint64_t size, const char* what) const;
  [[noreturn]] void FaultMisaligned(uint64_t address, const char* what) const;

  const AddressSpace& space_;
  GpuIdentity gpu_;
  DirtyPages* dirty_pages_;
  bool bypasses_cache_ = false;
};

}  // namespace rocprofd::vgpu

#include "virtual-gpu/device/address_space.h"

#include <algorithm>
#include <cinttypes>
#include <cstring>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {

GpuMemory GpuMemory::BypassingCache() const {
  GpuMemory memory = *this;
  memory.bypasses_cache_ = true;
  return memory;
}

const Allocation* GpuMemory::Find(uint64_t address, uint64_t size) const {
  const auto next = space_.upper_bound(address);
  if (next == space_.begin()) return nullptr;
  const Allocation& allocation = std::prev(next)->second;
  const uint64_t offset = address - allocation.gpu_address;
  const bool inside = offset < allocation.size && size <= allocation.size - offset;
  return inside && allocation.mapped_on[gpu_.index] ? &allocation : nullptr;
}

std::span<std::byte> GpuMemory::Bytes(uint64_t address, uint64_t size, const char* what) const {
  const Allocation* allocation = Find(address, size);
  if (!allocation) {
    Fault("memory access fault on GPU %u: %s at %#" PRIx64 " (%" PRIu64 " bytes) is not mapped",
          gpu_.gpu_id, what, address, size);
  }
  const uint64_t host_address = allocation->host_address + (address - allocation->gpu_address);
  const std::span bytes(reinterpret_cast<std::byte*>(host_address), size);
  if (dirty_pages_) dirty_pages_->Forget(bytes);
  return bytes;
}

void GpuMemory::Copy(uint64_t destination, uint64_t source, uint64_t size) const {
  for (uint64_t done = 0; done < size;) {
    const auto from = FirstPiece(source + done, size - done, "a copy's source");
    const auto to = FirstPiece(destination + done, from.size(), "a copy's destination");
    memmove(to.data(), from.data(), to.size());
    LeaveInCache(destination + done, to.size());
    done += to.size();
  }
}

void GpuMemory::Fill(uint64_t destination, uint64_t size,
                     std::span<const std::byte> pattern) const {
  if (size > 0 && pattern.empty()) Fault("a fill has an empty pattern");
  for (uint64_t done = 0; done < size;) {
    const auto to = FirstPiece(destination + done, size - done, "a fill's destination");
    size_t filled = std::min(to.size(), pattern.size());
    for (size_t i = 0; i < filled; ++i) to[i] = pattern[(done + i) % pattern.size()];
    for (; filled < to.size(); filled *= 2) {
      memcpy(&to[filled], to.data(), std::min(filled, to.size() - filled));
    }
    LeaveInCache(destination + done, to.size());
    done += to.size();
  }
}

std::span<std::byte> GpuMemory::FirstPiece(uint64_t address, uint64_t size,
                                           const char* what) const {
  if (const Allocation* allocation = Find(address, 1)) {
    size = std::min(size, allocation->gpu_address + allocation->size - address);
  }
  return Bytes(address, size, what);
}

void GpuMemory::LeaveInCache(uint64_t address, uint64_t size) const {
  const Allocation* allocation = dirty_pages_ && !bypasses_cache_ ? Find(address, size) : nullptr;
  if (allocation && allocation->coarse_grained) {
    dirty_pages_->Add(gpu_.index, Bytes(address, size, "a write"));
  }
}

void GpuMemory::FaultMisaligned(uint64_t address, const char* what) const {
  Fault("memory access fault on GPU %u: %s at %#" PRIx64 " is misaligned", gpu_.gpu_id, what,
        address);
}

}  // namespace rocprofd::vgpu

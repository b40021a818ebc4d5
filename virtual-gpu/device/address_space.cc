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
  if (size == 0) return;
  memmove(Bytes(destination, size, "a copy's destination").data(),
          Bytes(source, size, "a copy's source").data(), size);
  LeaveInCache(destination, size);
}

void GpuMemory::Fill(uint64_t destination, uint64_t size,
                     std::span<const std::byte> pattern) const {
  if (size == 0) return;
  if (pattern.empty()) Fault("a fill has an empty pattern");
  std::byte* bytes = Bytes(destination, size, "a fill's destination").data();
  uint64_t filled = std::min(size, pattern.size());
  memmove(bytes, pattern.data(), filled);
  for (; filled < size; filled *= 2) memcpy(bytes + filled, bytes, std::min(filled, size - filled));
  LeaveInCache(destination, size);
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

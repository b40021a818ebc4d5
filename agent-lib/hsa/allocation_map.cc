#include "agent-lib/hsa/allocation_map.h"

#include <ranges>

#include "agent-lib/core/guarded.h"

namespace rocprofd::agent {
namespace {

// Returns 0 if the allocation has part of the page, and otherwise 1 more than the bytes between
// them.
uint64_t Distance(const abi::FaultAllocation& allocation, uint64_t page) {
  const uint64_t last = allocation.address + allocation.bytes - 1;
  const uint64_t last_of_page = page + (abi::kFaultPageBytes - 1);
  if (last < page) return page - last;
  return allocation.address > last_of_page ? allocation.address - last_of_page : 0;
}

}  // namespace

void AllocationMap::Add(const void* key, const void* address, uint64_t bytes, uint32_t gpu_id) {
  if (bytes == 0) return;
  Restore(key, {.address = reinterpret_cast<uint64_t>(address),
                .bytes = bytes,
                .made_ns = abi::BoottimeNs(),
                .gpu_id = gpu_id});
}

void AllocationMap::Restore(const void* key, const abi::FaultAllocation& allocation) {
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    live_.emplace(key, allocation);
  });
}

std::optional<abi::FaultAllocation> AllocationMap::Free(const void* key) {
  std::optional<abi::FaultAllocation> allocation;
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    const auto found = live_.find(key);
    if (found == live_.end()) return;
    allocation = found->second;
    MoveToFreed(found);
  });
  return allocation;
}

void AllocationMap::FreeAllIn(const char* address, uint64_t bytes) {
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    const auto end = live_.lower_bound(address + bytes);
    for (auto next = live_.lower_bound(address); next != end;) MoveToFreed(next++);
  });
}

void AllocationMap::MoveToFreed(Live::iterator allocation) {
  const auto node = live_.extract(allocation);
  if (freed_.size() == kKeptFrees) freed_.pop_front();
  freed_.emplace_back(node.mapped()).freed_ns = abi::BoottimeNs();
}

void AllocationMap::Place(abi::GpuFault& fault) {
  const uint64_t page = fault.address / abi::kFaultPageBytes * abi::kFaultPageBytes;
  const std::lock_guard lock(mutex_);
  for (const abi::FaultAllocation& live : live_ | std::views::values) {
    if (fault.nearest.bytes == 0 || Distance(live, page) < Distance(fault.nearest, page))
      fault.nearest = live;
  }
  if (fault.nearest.bytes != 0 && Distance(fault.nearest, page) == 0) return;
  for (const abi::FaultAllocation& freed : freed_) {
    if (Distance(freed, page) == 0) fault.freed = freed;
  }
}

}  // namespace rocprofd::agent

// The program's live allocations and its latest frees, so that a fault's address can be placed
// among them. They are kept with or without a session, since a job faults at hour 30 on what it
// allocated at its start. The Runtime owns it, and any thread may call it.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>

#include "rocprofd/abi/gpu_fault.h"

namespace rocprofd::agent {

class AllocationMap {
 public:
  // `key` is the pointer by which it will be freed. For pinned memory that is not the GPU's.
  void Add(const void* key, const void* address, uint64_t bytes, uint32_t gpu_id);
  // Comes before the runtime's own free, during which a running kernel may fault already.
  std::optional<abi::FaultAllocation> Free(const void* key);
  void FreeAllIn(const char* address, uint64_t bytes);
  // For one that the runtime then refused to free.
  void Restore(const void* key, const abi::FaultAllocation& allocation);

  // Fills in the allocations that lie at or near the fault's address.
  void Place(abi::GpuFault& fault);

 private:
  static constexpr size_t kKeptFrees = 4096;

  using Live = std::multimap<const void*, abi::FaultAllocation>;  // It can be pinned several times.

  void MoveToFreed(Live::iterator allocation);

  std::mutex mutex_;
  Live live_;
  std::deque<abi::FaultAllocation> freed_;  // Oldest first.
};

}  // namespace rocprofd::agent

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
  // `key` is the pointer by which it will be freed. It differs from `address` only for pinned host
  // memory.
  void Add(const void* key, const void* address, uint64_t bytes, uint32_t gpu_id);
  // Must be called before the runtime's own free, during which a running kernel may fault already.
  std::optional<abi::FaultAllocation> Free(const void* key);
  void FreeAllIn(const char* address, uint64_t bytes);
  // Undoes Free(), for an allocation that the runtime then refused to free.
  void Restore(const void* key, const abi::FaultAllocation& allocation);

  // Fills in the allocations that lie at or near the fault's address.
  void Place(abi::GpuFault& fault);

 private:
  static constexpr size_t kKeptFrees = 4096;

  // One address can be pinned several times, so a key may repeat.
  using Live = std::multimap<const void*, abi::FaultAllocation>;

  void MoveToFreed(Live::iterator allocation);

  std::mutex mutex_;
  Live live_;
  std::deque<abi::FaultAllocation> freed_;  // Oldest first.
};

}  // namespace rocprofd::agent

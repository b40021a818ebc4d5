#pragma once

#include <cstdint>
#include <vector>

#include "agent-lib/hsa/aql_packet.h"
#include "agent-lib/sources/thread_trace/gfx9_programs.h"
#include "agent-lib/sources/thread_trace/hsa_resources.h"

namespace rocprofd::agent {

// PM4 programs in memory that the GPU reads, and the packets that run them.
class CommandBuffer {
 public:
  CommandBuffer(const GpuAllocator& allocator, uint32_t capacity_dwords, uint32_t jump_flags);

  // Only while idle(). Throws std::runtime_error if they do not fit.
  void Assign(const std::vector<Commands>& programs);

  // It waits for the queue's earlier packets. The caller must submit it.
  AqlPacket NewPacket();
  bool idle() const { return pending_.empty(); }

 private:
  uint32_t* dwords() const { return reinterpret_cast<uint32_t*>(memory_.get()); }

  const HsaMemory memory_;
  const uint32_t capacity_;
  const uint32_t jump_flags_;
  uint32_t size_ = 0;
  PendingPackets pending_;
};

}  // namespace rocprofd::agent

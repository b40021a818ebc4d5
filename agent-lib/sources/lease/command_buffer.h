// PM4 programs in memory that the GPU reads, and the packets that run them. A Collector owns them,
// on its lease's thread.
#pragma once

#include <cstdint>
#include <vector>

#include "agent-lib/hsa/aql_packet.h"
#include "agent-lib/sources/lease/hsa_resources.h"
#include "agent-lib/sources/lease/pm4.h"

namespace rocprofd::agent {

// A packet that waits for its queue's earlier ones, and then jumps to the commands at `address`.
AqlPacket JumpPacket(uint64_t address, uint32_t length_and_flags);

class CommandBuffer {
 public:
  CommandBuffer(const GpuAllocator& allocator, uint32_t capacity_dwords, uint32_t jump_flags);

  // Must not be called while a queue has the buffer's packet. Throws std::runtime_error if the
  // programs do not fit.
  void Assign(const std::vector<Commands>& programs);

  AqlPacket packet() const {
    return JumpPacket(reinterpret_cast<uint64_t>(memory_.get()), jump_flags_ | size_);
  }

 private:
  uint32_t* dwords() const { return reinterpret_cast<uint32_t*>(memory_.get()); }

  const HsaMemory memory_;
  const uint32_t capacity_;
  const uint32_t jump_flags_;
  uint32_t size_ = 0;
};

}  // namespace rocprofd::agent

#pragma once

#include <cstdint>
#include <vector>

#include "agent-lib/thread_trace/gfx9_programs.h"
#include "agent-lib/thread_trace/hsa_resources.h"

namespace rocprofd::agent {

// Every AQL packet has this size, and its header and completion signal in the same places.
using AqlPacket = hsa_kernel_dispatch_packet_t;

// PM4 programs in memory that the GPU reads, and the packets that run them.
//
// A packet cannot be taken back from an application's queue, where it may wait for longer than the
// lease lasts. So each program follows a NOP, which one store stretches over it.
class CommandBuffer {
 public:
  CommandBuffer(const GpuAllocator& allocator, uint32_t capacity_dwords, uint32_t jump_flags);

  // Only while idle(). Throws std::runtime_error if they do not fit.
  void Assign(const std::vector<Commands>& programs);
  // Makes the programs that the GPU has not begun do nothing.
  void Cancel();

  // It waits for the queue's earlier packets. The caller must submit it.
  AqlPacket NewPacket();
  bool idle() const { return pending_.empty(); }

 private:
  struct Skip {
    uint32_t position;
    uint32_t header;
  };

  uint32_t* dwords() const { return reinterpret_cast<uint32_t*>(memory_.get()); }

  const HsaMemory memory_;
  const uint32_t capacity_;
  const uint32_t jump_flags_;
  uint32_t size_ = 0;
  std::vector<Skip> skips_;
  PendingPackets pending_;
};

}  // namespace rocprofd::agent

#pragma once

#include <hsa/amd_hsa_queue.h>
#include <hsa/hsa.h>

#include <atomic>
#include <cstdint>

namespace rocprofd::agent {

// Every AQL packet has this size, and its header and completion signal in the same places.
using Packet = hsa_kernel_dispatch_packet_t;
using PacketWriter = void (*)(const void* packets, uint64_t count);
// One packet can become a dispatch, a barrier with its signal, and a trace's start and stop.
inline constexpr uint64_t kMaxGrowth = 4;

// Keeps a full intercept queue from aborting the process, as it does before ROCm 6.0.
//
// There, a doorbell forwards every packet up to the write index. The runtime can set one aside when
// the hardware's ring is full, and asserts on the second. So the application gets a write index of
// ours, and the runtime is shown one more packet only when it has taken the last.
//
// The same keeps ROCm 7.2 from overrunning its heap with a batch of more than 256 packets.
class QueuePacer {
 public:
  void Open(hsa_queue_t* queue);
  void Close() { queue_ = nullptr; }

  std::atomic<uint64_t>& write_index() { return write_index_; }

  // Stands in for the application's store to the doorbell.
  void Feed();
  // These two are for the queue's packet handler.
  void OnPacket(uint64_t index);
  void Write(const Packet* packets, uint64_t count, PacketWriter write);

 private:
  bool ShowNextPacket(amd_queue_t& queue);

  std::atomic<amd_queue_t*> queue_ = nullptr;
  std::atomic<uint64_t> write_index_ = 0;
  std::atomic<uint64_t> taken_ = 0;
  uint64_t written_ = 0;
  uint64_t last_slot_ = 0;
};

}  // namespace rocprofd::agent

// Traces a queue that another tool has made an intercept queue, as rocprofiler-sdk does in its
// legacy mode. It belongs to Queues. The runtime calls its handler under the queue's lock, on a
// producer or on a thread of its own.
//
// Such a tool moves a packet's signal to a barrier behind the kernel. So the agent's handler should
// be the last, next to the hardware, and it is unless that tool was loaded first. The agent makes
// no intercept queue itself, and holds no index here.
#pragma once

#include <hsa/hsa.h>

#include <atomic>
#include <vector>

#include "agent-lib/hsa/queues/packet_recorder.h"

namespace rocprofd::agent {

class InterceptedQueue final : public GatedQueue {
 public:
  explicit InterceptedQueue(PacketRecorder& recorder) : recorder_(recorder) {}

  // Returns false if the runtime refuses the handler.
  bool Open(hsa_queue_t* queue, PacketRecorder::Place place);

  // Any thread may call the next two methods. The hardware's queue is known from its first use on,
  // but not before ROCm 6.0.
  bool was_used() const { return was_used_; }
  const hsa_queue_t* hardware_queue() const { return hardware_queue_; }

 private:
  using Writer = void (*)(const void* packets, uint64_t count);

  static void OnPackets(const void* packets, uint64_t count, uint64_t index, void* self,
                        Writer write);
  void OnFirstPackets(Writer write);
  void Forward(std::span<const AqlPacket> packets, uint64_t index);
  uint64_t CountFreeSlots() const;
  void WriteIfThereIsRoom();
  bool WouldSignalCrowdTheQueue() const;
  bool FindInRing(const AqlPacket& packet, uint64_t count);
  void Verify(Ticket& ticket);
  uint64_t CountUnfinished() override;
  Insertion Insert(QueueEnabler& enabler) override;
  uint64_t waiting_index() const override { return waiting_index_; }

  PacketRecorder& recorder_;
  const hsa_queue_t* queue_ = nullptr;
  std::atomic<bool> was_used_ = false;
  std::atomic<const hsa_queue_t*> hardware_queue_ = nullptr;
  // Whether a tool below us took the signal of the last dispatch that was checked.
  std::atomic<bool> are_signals_taken_ = false;

  // The following members last for one call of the handler.
  Writer write_ = nullptr;
  std::vector<AqlPacket> output_;
  uint64_t next_index_ = 0;       // In the application's ring.
  uint64_t waiting_index_ = 0;    // Also in the application's ring.
  uint64_t written_tickets_ = 0;  // How many the tracker had when `output_` was last empty.
};

}  // namespace rocprofd::agent

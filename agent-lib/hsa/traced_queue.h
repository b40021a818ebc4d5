#pragma once

#include <hsa/hsa.h>

#include <vector>

#include "agent-lib/hsa/app_signals.h"
#include "agent-lib/hsa/code_objects.h"
#include "agent-lib/hsa/packet_origins.h"
#include "agent-lib/hsa/queue_pacer.h"
#include "agent-lib/hsa/work_tracker.h"

namespace rocprofd::agent {

// Sees the packets of one intercept queue on their way to the hardware, and records the dispatches.
// It serves one queue after another, and keeps its tickets.
class TracedQueue {
 public:
  TracedQueue(const Devices& devices, CodeObjects& code_objects, AppSignals& signals, bool paced)
      : code_objects_(code_objects),
        signals_(signals),
        paced_(paced),
        tracker_(ROCPROFD_KIND_KERNEL_DISPATCH, devices) {}

  void Open(hsa_queue_t* queue, const Device& gpu);

  // The runtime's packet handler. It is called under the queue's lock.
  static void OnPackets(const void* packets, uint64_t count, uint64_t index, void* self,
                        PacketWriter write);

  uint32_t gpu_id() const { return gpu_id_; }
  uint32_t queue_id() const { return queue_id_; }
  PacketOrigins& origins() { return origins_; }
  WorkTracker& tracker() { return tracker_; }
  // Null where the runtime needs none.
  QueuePacer* pacer() { return paced_ ? &pacer_ : nullptr; }

  TracedQueue* next = nullptr;

 private:
  void Forward(const Packet* packets, uint64_t count, uint64_t index, PacketWriter write);
  void Write(const Packet* packets, uint64_t count, PacketWriter write) {
    paced_ ? pacer_.Write(packets, count, write) : write(packets, count);
  }
  // Writes one packet or two to `out`, and returns the end.
  Packet* Rewrite(const Packet& packet, uint64_t index, Packet* out);
  Packet* RewriteBarrier(const Packet& packet, Packet* out);
  // The same during a thread trace, which may hold it back, and add two more.
  Packet* RewriteGated(const Packet& packet, uint64_t index, Packet* out);
  rocprofd_dispatch_t Describe(const Packet& packet, uint64_t index);

  CodeObjects& code_objects_;
  AppSignals& signals_;
  const bool paced_;
  hsa_queue_t* queue_ = nullptr;
  uint32_t gpu_id_ = 0;
  uint32_t queue_id_ = 0;
  uint64_t last_dispatch_id_ = 0;
  // Its kernels may run together and wait for each other, so a barrier between them could deadlock.
  bool kernels_overlap_ = false;
  PacketOrigins origins_;
  QueuePacer pacer_;
  std::vector<Packet> rewritten_;
  KernelIdCache kernel_ids_;
  WorkTracker tracker_;
};

}  // namespace rocprofd::agent

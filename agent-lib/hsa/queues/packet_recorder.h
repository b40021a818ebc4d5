// Records the packets of one queue on their way to the device, and has a ticket follow each to its
// end. It belongs to that queue, and runs on whichever thread passes packets on, one at a time.
//
// It changes nothing in a packet but a completion signal that is null.
#pragma once

#include <cstdint>

#include "agent-lib/core/hip_ids.h"
#include "agent-lib/hsa/app_signals.h"
#include "agent-lib/hsa/aql_packet.h"
#include "agent-lib/hsa/code_objects.h"
#include "agent-lib/hsa/other_profilers.h"
#include "agent-lib/hsa/queues/dispatch_gate.h"
#include "agent-lib/hsa/queues/packet_origins.h"
#include "agent-lib/hsa/table_layout.h"
#include "agent-lib/hsa/work_tracker.h"

namespace rocprofd::agent {

class PacketRecorder {
 public:
  // What outlives every queue.
  struct Services {
    const Devices& devices;
    CodeObjects& code_objects;
    AppSignals& signals;
    const TableLayout& layout;
    OtherProfilers& other_profilers;
    DispatchGates& gates;
  };

  // Where the packets are seen, which decides what their signals can tell.
  enum class Place : uint8_t {
    kRing,
    kBelowTools,  // In an intercept queue's last handler.
    kAboveATool,  // In an earlier one. Each dispatch's ticket is withheld, for the caller to
                  // confirm.
  };

  // The ids are shared by all the process's queues.
  static uint64_t LastDispatchId();

  PacketRecorder(Services services, const Device& gpu)
      : services_(services), gpu_(gpu), tracker_(services.devices, gpu.agent) {}

  // A recorder serves one queue of its GPU after another, and keeps its tickets.
  void Open(const hsa_queue_t* queue, Place place);

  // Begins what one doorbell or one call of a handler brings. At least `dispatches` will follow.
  void BeginBatch(uint64_t dispatches);
  // Returns the signal to give the packet, or null if it is to stay as it is.
  hsa_signal_t Record(const AqlPacket& packet, uint64_t index);
  // Records a whole batch, in place in a ring of `size` packets.
  void RecordInRing(AqlPacket* ring, uint64_t size, uint64_t begin, uint64_t end);
  // Takes the place of Record() while a GPU is leased. It may first hold the thread for a bounded
  // time.
  hsa_signal_t RecordThroughGate(const AqlPacket& packet, GatedQueue& queue);
  // The ticket of the dispatch that was recorded last, if it waits to be confirmed.
  Ticket* TakeWithheld() { return std::exchange(withheld_, nullptr); }

  const Services& services() const { return services_; }
  const Device& gpu() const { return gpu_; }
  uint32_t queue_id() const { return queue_id_; }
  PacketOrigins& origins() { return origins_; }
  WorkTracker& tracker() { return tracker_; }

 private:
  hsa_signal_t RecordDispatch(const AqlPacket& packet, uint64_t index);
  hsa_signal_t RecordOther(const AqlPacket& packet, uint64_t index);
  void RecordCopies(CopyKernel kernel, const AqlPacket& packet, const rocprofd_work_t& dispatch,
                    HipIds ids, Ticket& ticket);
  hsa_signal_t Follow(const AqlPacket& packet, Ticket& ticket);
  uint64_t NextDispatchId();

  const Services services_;
  const Device& gpu_;
  uint32_t queue_id_ = 0;
  Place place_ = Place::kRing;

  // BeginBatch() sets the following for a whole batch.
  bool wants_dispatches_ = false;
  bool wants_copies_ = false;
  uint64_t last_id_ = 0;
  uint64_t ids_left_ = 0;

  Ticket* withheld_ = nullptr;
  PacketOrigins origins_;
  KernelCache kernels_;
  StreamIdCache streams_;
  WorkTracker tracker_;
};

}  // namespace rocprofd::agent

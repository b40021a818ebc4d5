// A compute queue. It runs one packet at a time. The Engine owns it, and runs it on its thread.
//
// Times are computed rather than measured: a packet starts when it was first seen or when the one
// before it ended, whichever is later. So a kernel lasts what it was told to, however late the
// engine's thread runs, and no packet is retired before its end.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "virtual-gpu/device/aql_packet.h"
#include "virtual-gpu/device/aql_ring.h"
#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/pm4_program.h"
#include "virtual-gpu/device/queue.h"
#include "virtual-gpu/device/queue_incidents.h"

namespace rocprofd::vgpu {

class AqlQueue final : public Queue {
 public:
  AqlQueue(const RingAddresses& ring, const GpuMemory& memory, Device& device)
      : ring_(ring, memory, device.queue_behaviour.doorbell_ahead),
        memory_(memory),
        device_(device),
        incidents_(ring_, memory, device) {}

  void OnDoorbell(uint64_t value) override { ring_.OnDoorbell(value); }
  bool IsUnrung() const override { return ring_.IsUnrung(); }
  bool Step() override;
  uint64_t DeadlineNs() const override;

 private:
  struct RunningPacket {
    AqlPacket packet;  // An ext dispatch is kept as the plain one that means the same.
    uint64_t start_ns;
    std::optional<uint64_t> end_ns;  // Unknown while it waits for signals or peers.
    std::shared_ptr<const Kernel> kernel;
    uint64_t duration_ns = kNsPerTick;
    uint64_t rendezvous_generation = 0;
    bool is_in_ring = true;
  };

  // Says whether the next packet has left its launch phase.
  bool Start();
  void Launch();
  void StartKernel(RunningPacket& running);
  bool IsWaiting(const RunningPacket& running) const;
  void Retire(const RunningPacket& running);
  void LeaveRing();
  bool ReleaseLateSlots();

  AqlRing ring_;
  GpuMemory memory_;
  Device& device_;
  QueueIncidents incidents_;

  std::optional<RunningPacket> running_;
  std::optional<Pm4Program> pm4_program_;     // What is left of the running packet.
  std::optional<WaveLauncher::Waves> waves_;  // Of the running kernel.
  PerfcountEnable perfcount_enable_;
  uint64_t previous_end_ns_ = 0;
  std::deque<uint64_t> late_releases_ns_;  // When the slots of finished packets fall due.
};

}  // namespace rocprofd::vgpu

#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "virtual-gpu/device/aql_packet.h"
#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/pm4_program.h"
#include "virtual-gpu/device/queue.h"

namespace rocprofd::vgpu {

// A compute queue. It runs one packet at a time.
//
// Times are computed rather than measured: a packet starts when it was first seen or when the one
// before it ended, whichever is later. So a kernel lasts what it was told to, however late the
// engine's thread runs, and no packet is retired before its end.
class AqlQueue final : public Queue {
 public:
  AqlQueue(const Ring& ring, const GpuMemory& memory, Device& device)
      : ring_(ring), memory_(memory), device_(device) {}

  void OnDoorbell() override;
  bool Step() override;
  uint64_t DeadlineNs() const override;

 private:
  // The packets before `end_index` were valid at `seen_ns`.
  struct Batch {
    uint64_t end_index;
    uint64_t seen_ns;
  };
  struct RunningPacket {
    AqlPacket packet;
    uint64_t start_ns;
    std::optional<uint64_t> end_ns;  // Unknown while it waits for signals or peers.
    std::shared_ptr<const Kernel> kernel;
    uint64_t duration_ns = kNsPerTick;
    uint64_t rendezvous_generation = 0;
  };

  uint64_t Capacity() const { return ring_.bytes / sizeof(AqlPacket); }
  AqlPacket& Slot(uint64_t index) const;
  void NoticeValidPackets();

  void Start();
  void StartKernel(RunningPacket& running);
  bool IsWaiting(const RunningPacket& running) const;
  void Retire(const RunningPacket& running);

  Ring ring_;
  GpuMemory memory_;
  Device& device_;

  uint64_t read_index_ = 0;
  uint64_t valid_index_ = 0;
  uint64_t write_index_ = 0;
  std::deque<Batch> batches_;
  std::optional<RunningPacket> running_;
  std::optional<Pm4Program> pm4_program_;     // What is left of the running packet.
  std::optional<WaveLauncher::Waves> waves_;  // Of the running kernel.
  uint64_t previous_end_ns_ = 0;
};

}  // namespace rocprofd::vgpu

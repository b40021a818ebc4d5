// All that can come between a compute queue and its next packet: a lack of scratch memory, an
// eviction, paging, a fault. --kernel-event says which kernels bring them about. An AqlQueue owns
// it, on the engine's thread.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "virtual-gpu/device/aql_packet.h"
#include "virtual-gpu/device/aql_ring.h"
#include "virtual-gpu/device/device.h"

namespace rocprofd::vgpu {

class QueueIncidents {
 public:
  QueueIncidents(const AqlRing& ring, const GpuMemory& memory, Device& device)
      : ring_(ring), memory_(memory), device_(device) {}

  // Whether the next packet may start. It is asked again until it may, and then `start_ns` has been
  // moved past the wait. The runtime looks for a packet at the read index, so events wait for that.
  bool Admit(const AqlPacket& packet, bool is_at_read_index, uint64_t& start_ns);
  // Whether the packet that has run may retire. Scratch for one dispatch is given back first.
  bool Release();
  // Restores the process's queues once their eviction is over.
  void Tick();

 private:
  // A page fault that the driver is resolving.
  struct Paging {
    uint64_t page;
    uint64_t end_ns;
  };

  bool IsWaiting();
  void Raise(const KernelEvent& event, const hsa_kernel_dispatch_packet_t& packet);
  void AskRuntime(int64_t request);
  void FaultOn(uint64_t address);
  void FailWave(int64_t code_of_trap_handler, uint32_t exception);
  void Evict(uint64_t duration_ns);
  void Reset();
  void BeginPaging(uint64_t page, uint64_t duration_ns);
  void EndPaging();
  uint64_t FirstArgument(const hsa_kernel_dispatch_packet_t& packet) const;

  const AqlRing& ring_;
  const GpuMemory memory_;
  Device& device_;

  std::optional<std::deque<KernelEvent>> events_;  // The next packet has yet to raise them.
  std::optional<Paging> paging_;
  bool awaits_runtime_ = false;
  bool has_asked_for_scratch_ = false;
  bool is_halted_ = false;
  uint64_t resumed_ns_ = 0;
};

}  // namespace rocprofd::vgpu

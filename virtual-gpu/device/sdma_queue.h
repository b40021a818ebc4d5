// A copy engine's queue, with the packets of SDMA 4. Its pointers count bytes and never wrap. The
// Engine owns it, and runs it on its thread.
#pragma once

#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/dwords.h"
#include "virtual-gpu/device/event_table.h"
#include "virtual-gpu/device/queue.h"

namespace rocprofd::vgpu {

class SdmaQueue final : public Queue {
 public:
  SdmaQueue(const RingAddresses& ring, const GpuMemory& memory, EventTable& events)
      : ring_(ring), memory_(memory.BypassingCache()), events_(events) {}

  void OnDoorbell(uint64_t value) override;
  bool IsUnrung() const override;
  bool Step() override;

 private:
  Dwords Peek(uint64_t dwords) const;
  // Returns false if the packet has to wait.
  bool Execute(Dwords packet) const;
  void CopyRectangle(Dwords packet) const;

  RingAddresses ring_;
  GpuMemory memory_;
  EventTable& events_;
  uint64_t read_position_ = 0;
  uint64_t write_position_ = 0;
};

}  // namespace rocprofd::vgpu

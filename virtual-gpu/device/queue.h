// The interface of compute and copy queues. The Engine owns them, and runs them on its thread.
#pragma once

#include <cstdint>

#include "virtual-gpu/device/clock.h"

namespace rocprofd::vgpu {

// The GPU addresses of a queue's ring and pointers.
struct RingAddresses {
  uint64_t base;
  uint64_t bytes;
  uint64_t read_pointer;
  uint64_t write_pointer;
  uint64_t save_area = 0;  // For waves, in a compute queue.
};

// A ring of packets, which the device consumes in order.
class Queue {
 public:
  virtual ~Queue() = default;

  virtual void OnDoorbell(uint64_t value) = 0;

  // Whether it is idle only because nobody has rung for the work that it holds.
  virtual bool IsUnrung() const = 0;

  // Finishes the next packet or frees slots if it can, and says whether it did. Never blocks.
  virtual bool Step() = 0;

  // When time alone will let Step succeed.
  virtual uint64_t DeadlineNs() const { return kNever; }
};

}  // namespace rocprofd::vgpu

// How an agent tells the daemon of an error that the runtime has reported. It is a message and not
// a record, so that it needs neither a session nor room in shared memory.
#pragma once

#include <cstdint>

#include "rocprofd/abi/control.h"

namespace rocprofd::abi {

// The hardware gives only the page of a fault.
inline constexpr uint64_t kFaultPageBytes = 4096;

// An allocation at or near a fault's address. Times are CLOCK_BOOTTIME.
struct FaultAllocation {
  static constexpr uint32_t kUnknownOwner = ~uint32_t{0};

  uint64_t address = 0;
  uint64_t bytes = 0;  // 0 if there is none.
  uint64_t made_ns = 0;
  uint64_t freed_ns = 0;
  uint32_t gpu_id = 0;  // 0 for the host.
  uint32_t reserved = 0;
};

// The agent sends this after the Completions of all work that had ended or, if dispatches are not
// traced, the messages of watch.h, which then come unasked. The fields are those of v1::GpuFault.
struct GpuFault {
  enum class Type : uint32_t {
    kMemoryFault = 1,
    kQueueError = 2,
    kHardwareException = 3,
    kMemoryError = 4,
  };

  static constexpr MessageType kType = MessageType::kGpuFault;
  MessageHeader header{sizeof(GpuFault), kType};
  Type type = Type::kMemoryFault;
  uint32_t gpu_id = 0;
  uint32_t queue_id = 0;
  uint32_t code = 0;
  uint64_t time_ns = 0;
  uint64_t address = 0;
  FaultAllocation nearest;
  FaultAllocation freed;
};

static_assert(sizeof(GpuFault) == 120);

}  // namespace rocprofd::abi

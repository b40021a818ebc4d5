// What `rocprofctl hang` adds to the protocol between an agent and the daemon.
#pragma once

#include <cstdint>

#include "rocprofd/abi/control.h"

namespace rocprofd::abi {

// A queue whose oldest unfinished packet is a barrier that waits for a signal.
struct BlockedQueue {
  uint32_t gpu_id = 0;  // 0 in an unused entry.
  uint32_t queue_id = 0;
  uint64_t submitted = 0;  // The barrier's time, in the Welcome's clock.
};

// The agent sends this before each Configured while it traces dispatches.
struct BlockedQueues {
  static constexpr MessageType kType = MessageType::kBlockedQueues;
  MessageHeader header{sizeof(BlockedQueues), kType};
  BlockedQueue queues[128] = {};
};

static_assert(sizeof(BlockedQueues) == 2056);

}  // namespace rocprofd::abi

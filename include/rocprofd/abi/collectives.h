// What an agent tells the daemon of its RCCL communicators, for `rocprofctl hang`. The fields are
// those of proto/rocprofd/v1/collectives.proto.
#pragma once

#include <cstdint>

#include "rocprofd/abi/control.h"

namespace rocprofd::abi {

// The numbers are those of v1::CollectiveCall::Stage.
enum class CollectiveStage : uint8_t {
  kNone = 0,
  kInGroup = 1,
  kInCall = 2,
  kLaunched = 3,
  kWithoutKernel = 4,
};

struct CollectiveCall {
  uint64_t sequence = 0;
  uint64_t bytes = 0;
  uint64_t called_ns = 0;  // CLOCK_BOOTTIME
  uint64_t packet_index = 0;
  uint32_t gpu_id = 0;
  uint32_t queue_id = 0;
  uint32_t peer = 0;
  uint8_t operation = 0;  // rocprofd_collective_operation_t
  uint8_t data_type = 0;
  uint8_t reduction = 0;
  CollectiveStage stage = CollectiveStage::kNone;
};

// The agent sends one of these for each communicator, in its answer to an ActivityRequest. The
// message ends after the calls that are used. A process without communicators sends one whose `id`
// is 0.
struct CommunicatorState {
  static constexpr MessageType kType = MessageType::kCommunicatorState;
  static constexpr size_t kMaxCalls = 80;
  MessageHeader header{sizeof(CommunicatorState), kType};
  uint64_t id = 0;
  uint64_t created_ns = 0;  // CLOCK_BOOTTIME
  uint64_t collectives = 0;
  uint32_t rank = 0;
  uint32_t ranks = 0;
  uint8_t is_being_created = 0;
  uint8_t is_closed = 0;
  uint8_t lists_every_peer = 0;
  uint8_t is_last = 0;  // No other communicator follows, and none was left out.
  uint32_t call_count = 0;
  CollectiveCall calls[kMaxCalls] = {};
};

// A process reports at most this many communicators, and prefers those that it used last.
inline constexpr size_t kMaxCommunicatorStates = 64;

static_assert(sizeof(CommunicatorState) == 3888);

}  // namespace rocprofd::abi

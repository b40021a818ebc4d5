// How the daemon learns where a process's queues stand, without any tracing.
//
//   agent                          daemon
//     | <--------- ActivityRequest - |  just before a Configure
//     | -- QueueView --------------> |  for each queue
//     | -- KernelName -------------> |  for each kernel in those
//     | -- QueuesEnd --------------> |
//
// The daemon's child that reads a process from outside writes the same three answers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rocprofd/abi/control.h"

namespace rocprofd::abi {

inline constexpr size_t kMaxWatchedQueues = 128;
inline constexpr size_t kPassedPacketsShown = 4;
inline constexpr size_t kLivePacketsShown = 12;

struct ActivityRequest {
  static constexpr MessageType kType = MessageType::kActivityRequest;
  MessageHeader header{sizeof(ActivityRequest), kType};
  // 0 when only the metrics ask, which need no names.
  uint32_t is_for_hang = 0;
  uint32_t unused = 0;
};

// The enumerations have the values of v1::Packet's.
struct PacketView {
  enum Type : uint8_t { kOther, kDispatch, kBarrier };
  enum Signal : uint8_t { kUnknown, kPending, kDone };

  uint64_t kernel_object = 0;  // Only a dispatch has one.
  Type type = kOther;
  Signal signal = kUnknown;
  uint8_t waits = 0;  // A barrier whose condition does not hold.
  uint8_t unused[5] = {};
};

struct QueueView {
  static constexpr MessageType kType = MessageType::kQueueView;
  MessageHeader header{sizeof(QueueView), kType};
  uint32_t gpu_id = 0;
  uint32_t queue_id = 0;
  uint64_t descriptor = 0;  // The address of its amd_queue_t.
  uint64_t read_index = 0;
  uint64_t write_index = 0;
  // How long ago the queue was first seen at this position, and last seen at another. The second is
  // 0 if it has never been seen at another. rocprofd-inspect leaves both 0, and the daemon then
  // keeps the time.
  uint64_t still_for_ns = 0;
  uint64_t elsewhere_ago_ns = 0;
  uint32_t live_dispatches = 0;
  uint8_t is_intercepted = 0;
  // `packets` holds `passed_count` packets from before the read index, and then `live_count`
  // packets from the read index on.
  uint8_t passed_count = 0;
  uint8_t live_count = 0;
  uint8_t unused = 0;
  PacketView packets[kPassedPacketsShown + kLivePacketsShown] = {};
};

// The name of a kernel in a QueueView. The message ends where the name does.
struct KernelName {
  static constexpr MessageType kType = MessageType::kKernelName;
  MessageHeader header{sizeof(KernelName), kType};
  uint64_t kernel_object = 0;
  char name[kMaxMessageBytes - 16] = {};

  void Set(std::string_view text) {
    header.size = offsetof(KernelName, name) + text.copy(name, sizeof name);
  }
};

struct QueuesEnd {
  static constexpr MessageType kType = MessageType::kQueuesEnd;
  MessageHeader header{sizeof(QueuesEnd), kType};
  uint32_t missed_queues = 0;
  uint32_t unused = 0;
};

static_assert(sizeof(QueueView) == 320);
static_assert(sizeof(KernelName) == kMaxMessageBytes);

}  // namespace rocprofd::abi

// How the daemon lends a GPU's thread-trace hardware or its counters to an agent, and gets the
// data.
//
//   agent                                            daemon
//     | <--------------- LeaseOffer, with a memfd ---- |  to each selected process
//     |  phase = kWanted, at the first chosen kernel   |
//     |                answer = kGranted, or kRefused  |  one process at a time has the GPU
//     |  ++chunks_written          ++chunks_taken      |
//     |                            must_end = 1        |
//     |  phase = kEnded: the hardware is off           |
//
// After the offer, all happens in the memfd. The agent also ends at the offer's deadline, and when
// the connection closes. It then tells the next daemon with LeasesEnded.
//
// A result is one trace, or the counts of one dispatch.
#pragma once

#include <atomic>
#include <cstdint>

#include "rocprofd/abi/control.h"
#include "rocprofd/abi/counting.h"
#include "rocprofd/abi/packet_source.h"
#include "rocprofd/abi/thread_trace.h"

namespace rocprofd::abi {

inline constexpr uint32_t kMaxIterationRanges = 32;

struct LeaseOffer {
  // A range of a kernel's dispatches, counted from 1. It includes both ends.
  struct Iterations {
    uint64_t first;
    uint64_t last;
  };
  enum class Purpose : uint32_t { kThreadTrace = 0, kCounters = 1 };
  enum class Mode : uint32_t { kDispatches = 0, kDeviceFromFirstDispatch = 1, kDeviceAtOnce = 2 };

  static constexpr MessageType kType = MessageType::kLeaseOffer;
  MessageHeader header{sizeof(LeaseOffer), kType};
  uint64_t deadline_ns = 0;  // CLOCK_BOOTTIME.
  uint64_t max_wait_ns = 0;  // How long a dispatch may be held back.
  uint64_t max_results = 0;  // 0 for any number.
  uint32_t gpu_id = 0;
  Purpose purpose = Purpose::kThreadTrace;
  Mode mode = Mode::kDispatches;
  uint32_t serialize_all = 0;
  Iterations iterations[kMaxIterationRanges] = {};  // Unused ones are zero.
  // Only a thread trace uses the rest. Counters' settings are too large for a message, and lie in
  // the memfd.
  PacketSource source = PacketSource::kAqlprofile;
  TraceSettings settings;
};

// The agent tells a new daemon that no hardware that an earlier daemon lent is still on.
struct LeasesEnded {
  static constexpr MessageType kType = MessageType::kLeasesEnded;
  MessageHeader header{sizeof(LeasesEnded), kType};
};

// A dispatch's sizes, and the group of counters whose turn it was.
struct DispatchTurn {
  uint32_t grid[3];
  uint16_t workgroup[3];
  uint16_t group;
};

// The offer's memfd. Its size does not depend on the trace buffer's.
struct LeaseMemory {
  static constexpr uint32_t kKernels = 1 << 20;
  static constexpr uint32_t kChunks = 16;
  static constexpr uint32_t kChunkBytes = 256 << 10;

  enum class Answer : uint8_t { kNone, kGranted, kRefused };
  enum class Phase : uint32_t { kOffered, kWanted, kEnded };
  // A piece of a result. Counts take one, as the stream of engine 0.
  struct Chunk {
    rocprofd_shader_data_t record;
    char bytes[kChunkBytes];
    DispatchTurn turn;
  };

  // The daemon writes the following members.
  std::atomic<uint64_t> chunks_taken;
  std::atomic<uint32_t> must_end;
  std::atomic<Answer> answer;
  CounterSettings counters;  // It is written before the offer is sent.
  // Whether each kernel is chosen, by kernel id. Only the daemon has RE2 for the filters, so the
  // agent asks it through `asked_kernel_plus_one`.
  std::atomic<Answer> kernels[kKernels];

  // The agent writes the following members.
  alignas(64) std::atomic<uint64_t> chunks_written;
  std::atomic<Phase> phase;
  std::atomic<uint32_t> asked_kernel_plus_one;
  std::atomic<uint32_t> results_begun;
  std::atomic<uint32_t> results;   // Counted once their last chunk is written.
  std::atomic<uint32_t> given_up;  // Chosen dispatches that got no result, though they waited.
  std::atomic<uint32_t> refused;   // Chosen dispatches that got none because of kRefused.
  // Why the lease ended early. The agent writes this, `may_be_on` and `wants_another_offer` before
  // kEnded.
  char error[512];
  Chunk chunks[kChunks];
  std::atomic<uint32_t> may_be_on;  // The GPU has not run the commands that stop the hardware.
  // The lease ended with the runtime, which the program may start again.
  std::atomic<uint32_t> wants_another_offer;
};

static_assert(sizeof(LeaseOffer) == 680);
static_assert(CounterSettings::kMaxValues * sizeof(uint64_t) <= LeaseMemory::kChunkBytes);

}  // namespace rocprofd::abi

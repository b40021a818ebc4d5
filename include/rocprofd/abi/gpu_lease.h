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
  // Inclusive, from 1.
  struct Iterations {
    uint64_t first;
    uint64_t last;
  };
  enum class Purpose : uint32_t { kThreadTrace = 0, kCounters = 1 };
  enum class Mode : uint32_t { kDispatches = 0, kDeviceFromFirstDispatch = 1, kDeviceAtOnce = 2 };

  static constexpr auto kType = static_cast<MessageType>(32);
  MessageHeader header{sizeof(LeaseOffer), kType};
  uint64_t deadline_ns = 0;  // CLOCK_BOOTTIME.
  uint64_t max_wait_ns = 0;  // How long a dispatch may be held back.
  uint64_t max_results = 0;  // 0 for any number.
  uint32_t gpu_id = 0;
  Purpose purpose = Purpose::kThreadTrace;
  Mode mode = Mode::kDispatches;
  uint32_t serialize_all = 0;
  Iterations iterations[kMaxIterationRanges] = {};  // Unused ones are zero.
  // Of a thread trace. The settings of counters are too large, and lie in the memfd.
  PacketSource source = PacketSource::kAqlprofile;
  TraceSettings settings;
};

// No hardware that an earlier daemon lent is still on.
struct LeasesEnded {
  static constexpr auto kType = static_cast<MessageType>(33);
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

  // The daemon writes these.
  std::atomic<uint64_t> chunks_taken;
  std::atomic<uint32_t> must_end;
  std::atomic<Answer> answer;
  CounterSettings counters;  // Before the offer.
  // By kernel id, since only the daemon has RE2. It answers each kernel when asked.
  std::atomic<Answer> kernels[kKernels];

  // The agent writes these.
  alignas(64) std::atomic<uint64_t> chunks_written;
  std::atomic<Phase> phase;
  std::atomic<uint32_t> asked_kernel_plus_one;
  std::atomic<uint32_t> results_begun;
  std::atomic<uint32_t> results;   // Counted once their last chunk is written.
  std::atomic<uint32_t> given_up;  // Chosen dispatches that went without one after their wait.
  std::atomic<uint32_t> refused;   // And those that did because the answer was kRefused.
  char error[512];  // Why it ended early. Written before kEnded, as are the last two.
  Chunk chunks[kChunks];
  std::atomic<uint32_t> may_be_on;  // The GPU has not run the stop.
  // It ended with the runtime, which the program may start again.
  std::atomic<uint32_t> wants_another_offer;
};

static_assert(sizeof(LeaseOffer) == 680);
static_assert(CounterSettings::kMaxValues * sizeof(uint64_t) <= LeaseMemory::kChunkBytes);

}  // namespace rocprofd::abi

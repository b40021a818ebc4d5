// How the daemon lends a GPU's thread-trace hardware to an agent, and gets the data.
//
//   agent                                            daemon
//     | <--------- ThreadTraceOffer, with a memfd ---- |  to each selected process
//     |  phase = kWanted, at the first chosen kernel   |
//     |                answer = kGranted, or kRefused  |  one process at a time has the GPU
//     |  ++chunks_written          ++chunks_taken      |
//     |                            must_end = 1        |
//     |  phase = kEnded: the hardware is off           |
//
// After the offer, all happens in the memfd. The agent also ends at the offer's deadline, and when
// the connection closes. It then tells the next daemon with ThreadTracesEnded.
#pragma once

#include <atomic>
#include <cstdint>

#include "rocprofd/abi/control.h"
#include "rocprofd/abi/packet_source.h"

namespace rocprofd::abi {

inline constexpr uint32_t kMaxTraceCounters = 8;
inline constexpr uint32_t kMaxIterationRanges = 32;
// The trace buffer's regions start on such pages, and an engine that is not traced takes one.
inline constexpr uint64_t kTracePageBytes = 4096;

// What is written to the hardware. The daemon has checked it against the GPU.
struct TraceSettings {
  struct Counter {
    uint32_t id;
    uint32_t simd_mask;
  };

  uint64_t buffer_bytes = 0;
  uint64_t bytes_per_engine = 0;
  uint32_t gfx_target_version = 0;
  uint32_t xccs = 0;
  uint32_t engines_per_xcc = 0;
  uint32_t engine_mask = 0;
  uint32_t target_cu = 0;
  uint32_t simd_select = 0;
  uint32_t counter_period = 0;
  uint32_t counter_count = 0;
  Counter counters[kMaxTraceCounters] = {};
};

struct ThreadTraceOffer {
  // Inclusive, from 1.
  struct Iterations {
    uint64_t first;
    uint64_t last;
  };
  enum class Mode : uint32_t { kDispatches = 0, kDeviceFromFirstDispatch = 1, kDeviceAtOnce = 2 };

  static constexpr auto kType = static_cast<MessageType>(32);
  MessageHeader header{sizeof(ThreadTraceOffer), kType};
  uint64_t deadline_ns = 0;  // CLOCK_BOOTTIME.
  uint64_t max_wait_ns = 0;  // How long a dispatch may be held back.
  uint64_t max_traces = 0;   // 0 for any number.
  uint32_t gpu_id = 0;
  PacketSource source = PacketSource::kAqlprofile;
  Mode mode = Mode::kDispatches;
  uint32_t serialize_all = 0;
  TraceSettings settings;
  Iterations iterations[kMaxIterationRanges] = {};  // Unused ones are zero.
};

// No trace that an earlier daemon allowed is still on.
struct ThreadTracesEnded {
  static constexpr auto kType = static_cast<MessageType>(33);
  MessageHeader header{sizeof(ThreadTracesEnded), kType};
};

// The offer's memfd. Its size does not depend on the trace buffer's.
struct ThreadTraceMemory {
  static constexpr uint32_t kKernels = 1 << 20;
  static constexpr uint32_t kChunks = 16;
  static constexpr uint32_t kChunkBytes = 256 << 10;

  enum class Answer : uint8_t { kNone, kGranted, kRefused };
  enum class Phase : uint32_t { kOffered, kWanted, kEnded };
  struct Chunk {
    rocprofd_shader_data_t record;
    char bytes[kChunkBytes];
  };

  // The daemon writes these.
  std::atomic<uint64_t> chunks_taken;
  std::atomic<uint32_t> must_end;
  std::atomic<Answer> answer;
  // By kernel id, since only the daemon has RE2. It answers each kernel when asked.
  std::atomic<Answer> kernels[kKernels];

  // The agent writes these.
  alignas(64) std::atomic<uint64_t> chunks_written;
  std::atomic<Phase> phase;
  std::atomic<uint32_t> asked_kernel_plus_one;
  std::atomic<uint32_t> traces_begun;
  std::atomic<uint32_t> traces;    // Counted once their last chunk is written.
  std::atomic<uint32_t> given_up;  // Chosen dispatches that ran untraced after their wait.
  std::atomic<uint32_t> refused;   // And those that did because the answer was kRefused.
  char error[512];                 // Why it ended early. Written before kEnded.
  Chunk chunks[kChunks];
  std::atomic<uint32_t> may_be_on;  // The GPU has not run the stop. Written before kEnded.
};

static_assert(sizeof(ThreadTraceOffer) == 672);
static_assert(sizeof(ThreadTraceMemory) == 5'244'800);

}  // namespace rocprofd::abi

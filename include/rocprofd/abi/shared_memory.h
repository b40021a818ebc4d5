// The memory through which one agent sends records to the daemon.
//
// The daemon creates a memfd, sizes and seals it, and passes it in its Welcome:
//
//   | SharedHeader | padding | catalog ring | code ring | chunk 0 | chunk 1 | ... |
//                            ^ kRingsOffset             ^ kChunksOffset
//
// Events go in chunks, which are one budget for the whole process. A writer takes the first free
// chunk, gives it the next sequence number, appends to it, and closes it when it is full. The
// daemon reads open chunks too, in the order of their numbers, and releases a closed one that it
// has read.
//
// Names and code can be longer than a chunk, and are never dropped: what does not fit waits in the
// agent. Each has a ring, which is a byte stream with one writer. `head` and `tail` count bytes and
// never wrap, and a record may straddle the ring's end.
//
// A writer copies a whole record before it says so, so a process that dies leaves only whole
// records. The daemon believes nothing here: it keeps the geometry and its own positions privately,
// and checks a copy of the data.
//
// Records are those of records.h, with two differences:
// - The times of events are in the Welcome's clock, and the daemon converts them.
// - Work and ranges are written when they begin, with the status IN_FLIGHT, so that they are known
//   even if the process dies. A Completion follows, possibly in another chunk.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::abi {

inline constexpr size_t kCacheLine = 64;
inline constexpr uint32_t kCatalogRing = 0, kCodeRing = 1, kRings = 2;
inline constexpr uint32_t kRingBytes = 1 << 20;  // A ring holds the longest name.
inline constexpr size_t kRingsOffset = 64 << 10;
inline constexpr size_t kChunksOffset = kRingsOffset + size_t{kRings} * kRingBytes;

inline constexpr uint32_t kMinChunks = 64, kMaxChunks = 512;
inline constexpr uint32_t kMinChunkBytes = 8 << 10;  // A chunk holds the longest marker.
inline constexpr uint32_t kMaxChunkBytes = 2 << 20;
// The budget is the size of all the chunks of one process.
inline constexpr uint32_t kMinBudgetBytes = kMinChunks * kMinChunkBytes;
inline constexpr uint32_t kMaxBudgetBytes = kMaxChunks * kMaxChunkBytes;

// A chunk's sequence number, closed flag and length share one word, so that a single store commits
// a record.
struct ChunkState {
  static constexpr int kSequenceShift = 24;
  static constexpr uint64_t kClosed = uint64_t{1} << (kSequenceShift - 1);

  uint64_t sequence() const { return word >> kSequenceShift; }
  bool closed() const { return word & kClosed; }
  uint32_t bytes() const { return word & (kClosed - 1); }

  uint64_t word;
};
static_assert(kMaxChunkBytes < ChunkState::kClosed);

// Records that an agent had to give up, by kind. They only grow.
using DropCounts = std::atomic<uint64_t>[kMaxEventKinds];
// Two indices of DropCounts that are not kinds count lost Completions. A range's is dropped when
// there is no room. Those of other work wait in the agent instead, and are given up only when the
// runtime or the process ends.
inline constexpr uint16_t kDroppedRangeEnds = 0;
inline constexpr uint16_t kDroppedWorkEnds = kMaxEventKinds - 1;

// Why an agent knows of work that it can neither record nor count. Each is one of v1::Gap.
enum class Unseen : uint8_t {
  kUntracedQueue,
  kUnknownPacket,
  kCopies,
  kUnknownRuntime,
  kTimesTaken,
  kHipCalls,
  kMarkers,
  kNoAddressSpace,
  kNoScratchEvents,
  kNoDriverEvents,
  kDriverEventsLost,
  kCollectives,
};
inline constexpr size_t kUnseenCauses = 12;

struct RingHeader {
  alignas(kCacheLine) std::atomic<uint64_t> head;  // Written by the agent.
  alignas(kCacheLine) std::atomic<uint64_t> tail;  // Written by the daemon.
};

struct ChunkHeader {
  alignas(kCacheLine) std::atomic<uint64_t> state;  // A ChunkState.
};

// When the program paused and resumed its profiling, in the Welcome's clock. Changes are numbered
// from 0, and an even one is a pause. They are here and not in a ring, since a signal handler may
// make one, and the daemon must know of it before it reads any later record of any thread.
struct PauseLog {
  static constexpr uint64_t kKept = 1024;

  std::atomic<uint64_t> changes;
  std::atomic<uint64_t> times[kKept];  // By number, modulo kKept. 0 if it preceded this memory.
};

// Written by the agent, except where it says otherwise.
struct SharedHeader {
  alignas(kCacheLine) std::atomic<uint32_t> chunks_used;  // No chunk beyond these has data.
  std::atomic<uint32_t> queues;
  std::atomic<uint32_t> untraced_queues;
  // Non-zero once the agent has stopped writing here although its program goes on.
  std::atomic<uint32_t> abandoned;
  std::atomic<uint32_t> exit_status_plus_one;  // 0 until the program calls exit().
  alignas(kCacheLine) DropCounts dropped;
  RingHeader rings[kRings];
  alignas(kCacheLine) std::atomic<uint64_t> last_sequence;

  // Written by the daemon: how many chunks it has released, and for each the number that it had.
  alignas(kCacheLine) std::atomic<uint64_t> releases;
  std::atomic<uint64_t> released[kMaxChunks];

  ChunkHeader chunks[kMaxChunks];
  PauseLog pauses;
  // A counter for each Unseen cause. It changes whenever the agent notices such work while it
  // records, and before each Configured for as long as there may be some in flight.
  std::atomic<uint32_t> unseen[kUnseenCauses];
};

// Kinds that exist only in shared memory.
inline constexpr uint16_t kKindCompletion = 62;
// A bare record that precedes the whole catalog, each time that recording begins.
inline constexpr uint16_t kKindCatalogReset = 63;

// Ends a dispatch, a copy or a range: `operation` is its kind, `correlation_id` is its `id`, and
// `status` is its new status. Device times are in nanoseconds already. A range has only an end.
//
// Whenever tracing resumes, the agent writes one with the status IN_FLIGHT for each earlier
// dispatch and copy that has yet to end. So a restarted daemon can tell which of those it had are
// still open.
using Completion = rocprofd_record_t;
static_assert(offsetof(rocprofd_marker_t, id) == offsetof(rocprofd_work_t, id));

static_assert(std::atomic<uint64_t>::is_always_lock_free);
static_assert(sizeof(RingHeader) == 128);
static_assert(offsetof(SharedHeader, dropped) == 64);
static_assert(offsetof(SharedHeader, rings) == 320);
static_assert(offsetof(SharedHeader, last_sequence) == 576);
static_assert(offsetof(SharedHeader, chunks) == 4800);
static_assert(sizeof(SharedHeader) <= kRingsOffset);
static_assert(sizeof(rocprofd_record_t) == 40);
static_assert(sizeof(rocprofd_dispatch_t) == 120);
static_assert(sizeof(rocprofd_copy_t) == 112);
static_assert(sizeof(rocprofd_allocation_t) == 72);
static_assert(sizeof(rocprofd_scratch_t) == 72);
static_assert(sizeof(rocprofd_driver_event_t) == 88);
static_assert(sizeof(rocprofd_marker_t) == 56);
static_assert(sizeof(rocprofd_queue_t) == 56);
static_assert(sizeof(rocprofd_code_object_t) == 72);
static_assert(sizeof(rocprofd_kernel_symbol_t) == 80);
static_assert(sizeof(rocprofd_name_t) == 56);

}  // namespace rocprofd::abi

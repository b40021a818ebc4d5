// The memory through which one agent sends records to the daemon.
//
// The daemon creates a memfd, sizes and seals it, and passes it in its Welcome:
//
//   | SharedHeader | RingHeader x ring_count | padding | ring 0 | ring 1 | ... |
//                                                      ^ kRingDataOffset
//
// A ring is a byte stream with one writer. `head` and `tail` count bytes and never wrap; a record
// may straddle the ring's end. The writer copies a whole record and then advances `head`, so a
// process that dies leaves only whole records. The daemon advances `tail`. It believes nothing
// here: it keeps the geometry and its own tail privately, and checks a copy of the data.
//
// Ring 0 carries the catalog and never drops: what does not fit waits in the agent. Threads take
// the others, one each, and hand them on when they end.
//
// Records are those of records.h, with two differences:
// - The times of events are in the Welcome's clock, and the daemon converts them.
// - Work and ranges are written when they begin, with the status IN_FLIGHT, so that they are known
//   even if the process dies. A Completion follows, possibly in another ring.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::abi {

inline constexpr size_t kCacheLine = 64;
inline constexpr uint32_t kCatalogRing = 0;
inline constexpr uint32_t kMaxRings = 256;
inline constexpr uint32_t kMinRingBytes = 512 << 10;  // Holds the longest name.
inline constexpr size_t kRingDataOffset = 128 << 10;

// Records that an agent had to give up, by kind. They only grow.
using DropCounts = std::atomic<uint64_t>[kMaxEventKinds];
// In the place of a kind: Completions of ranges. Those of other work wait in the agent instead.
inline constexpr uint16_t kDroppedRangeEnds = 0;

// Why an agent knows of work that it can neither record nor count. Each is one of v1::Gap.
enum class Unseen : uint8_t {
  kUntracedQueue,
  kUnknownPacket,
  kCopies,
  kUnknownRuntime,
  kTimesTaken,
};
inline constexpr size_t kUnseenCauses = 5;

struct RingHeader {
  alignas(kCacheLine) std::atomic<uint64_t> head;  // Written by the agent.
  alignas(kCacheLine) std::atomic<uint64_t> tail;  // Written by the daemon.
};

// Written by the agent.
struct SharedHeader {
  alignas(kCacheLine) std::atomic<uint32_t> rings_used;  // No ring beyond these has data.
  std::atomic<uint32_t> queues;
  std::atomic<uint32_t> untraced_queues;
  // Non-zero once the agent has stopped writing here although its program goes on.
  std::atomic<uint32_t> abandoned;
  std::atomic<uint32_t> exit_status_plus_one;  // 0 until the program calls exit().
  // By Unseen. One changes whenever the agent notices such work while it records, and before each
  // Configured for as long as there may be some in flight.
  std::atomic<uint32_t> unseen[kUnseenCauses];
  alignas(kCacheLine) DropCounts dropped;
  RingHeader rings[kMaxRings];
};

// Kinds that exist only in rings.
inline constexpr uint16_t kKindCompletion = 62;
// A bare record that precedes the whole catalog, each time that recording begins.
inline constexpr uint16_t kKindCatalogReset = 63;

// Ends a dispatch, a copy or a range: `operation` is its kind, `correlation_id` is its `id`, and
// `status` is its new status. Device times are in nanoseconds already. A range has only an end.
using Completion = rocprofd_record_t;
static_assert(offsetof(rocprofd_marker_t, id) == offsetof(rocprofd_work_t, id));

static_assert(std::atomic<uint64_t>::is_always_lock_free);
static_assert(sizeof(RingHeader) == 128);
static_assert(offsetof(SharedHeader, dropped) == 64);
static_assert(offsetof(SharedHeader, rings) == 320);
static_assert(sizeof(SharedHeader) <= kRingDataOffset);
static_assert(sizeof(rocprofd_record_t) == 40);
static_assert(sizeof(rocprofd_dispatch_t) == 112);
static_assert(sizeof(rocprofd_copy_t) == 96);
static_assert(sizeof(rocprofd_allocation_t) == 72);
static_assert(sizeof(rocprofd_marker_t) == 56);
static_assert(sizeof(rocprofd_queue_t) == 56);
static_assert(sizeof(rocprofd_code_object_t) == 72);
static_assert(sizeof(rocprofd_kernel_symbol_t) == 80);

}  // namespace rocprofd::abi

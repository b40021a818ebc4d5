#include "agent-lib/libraries/early_markers.h"

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

#include "agent-lib/core/thread_state.h"

namespace rocprofd::agent {
namespace {

constexpr size_t kBufferBytes = 256 << 10;

// In the buffer, each marker is followed by its text.
struct EarlyMarker {
  size_t size() const { return sizeof *this + abi::PaddedSize(marker.record.data_size); }

  EarlyTime time;
  rocprofd_marker_t marker;
};

// The buffer is not from the heap, since the caller may be a child in which the heap's lock is held
// for ever.
alignas(kPageBytes) constinit char g_buffer[kBufferBytes] = {};

void Record(const rocprofd_record_t& record, const char* text) {
  if (!WriteOrDrop(record, text) && record.kind == abi::kKindCompletion)
    CountDrops(abi::kDroppedRangeEnds, 1);
}

// The thread's id is not remembered yet, since a child of this process would inherit it.
void Keep(const rocprofd_marker_t& marker, const char* text) {
  EarlyMarkerState& state = g_process.early_markers;
  EarlyMarker early{{}, marker};
  uint64_t offset = state.bytes;
  do {
    if (offset + early.size() > kBufferBytes) {
      ++(marker.record.kind == abi::kKindCompletion ? state.dropped_ends : state.dropped_markers);
      return;
    }
  } while (!state.bytes.compare_exchange_weak(offset, offset + early.size()));
  early.marker.record.thread_id = gettid();
  std::memcpy(g_buffer + offset, &early, sizeof early);
  std::memcpy(g_buffer + offset + sizeof early, text, marker.record.data_size);
}

}  // namespace

void WriteMarker(rocprofd_marker_t marker, const char* text) {
  if (!g_probes.decided()) [[unlikely]] {
    ++g_process.early_markers.writers;
    const bool is_early = !g_probes.decided();
    if (is_early) Keep(marker, text);
    --g_process.early_markers.writers;
    if (is_early || !g_probes.Wants(ROCPROFD_KIND_MARKER)) return;
  }
  marker.record.thread_id = ThreadId();
  marker.record.start_ns = marker.record.end_ns = g_probes.Now();
  Record(marker.record, text);
}

void FlushEarlyMarkers() {
  EarlyMarkerState& state = g_process.early_markers;
  while (state.writers != 0) sched_yield();
  const size_t bytes = state.bytes;
  if (g_probes.Wants(ROCPROFD_KIND_MARKER)) {
    for (size_t offset = 0; offset < bytes;) {
      EarlyMarker early;
      std::memcpy(&early, g_buffer + offset, sizeof early);
      early.marker.record.start_ns = early.marker.record.end_ns = early.time.In(g_probes.clock());
      Record(early.marker.record, g_buffer + offset + sizeof early);
      offset += early.size();
    }
    CountDrops(ROCPROFD_KIND_MARKER, state.dropped_markers);
    CountDrops(abi::kDroppedRangeEnds, state.dropped_ends);
  }
  if (bytes != 0) madvise(g_buffer, kBufferBytes, MADV_DONTNEED);
}

}  // namespace rocprofd::agent

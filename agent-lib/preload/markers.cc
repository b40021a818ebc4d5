// Records ROCTx marks and ranges by being preloaded in front of either of AMD's ROCTx libraries.
// The calls go on to that library, so its callback slot stays free for other tools.

#include "agent-lib/preload/markers.h"

#include <pthread.h>

#include <cstdlib>
#include <cstring>
#include <string>

#include "agent-lib/atomic_stack.h"
#include "agent-lib/log.h"
#include "agent-lib/preload/next_symbol.h"
#include "agent-lib/probes.h"
#include "agent-lib/thread_state.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kMaxDepth = 1024;
constexpr uint32_t kMaxEarlyRecords = 1024;

struct EarlyRecord {
  rocprofd_marker_t marker;  // Or a Completion, which is shorter.
  std::string text;
  EarlyTime time;
  EarlyRecord* next = nullptr;
};

constinit AtomicStack<EarlyRecord> g_early_records;
constinit std::atomic<uint32_t> g_early_count = 0;
constinit std::atomic<uint64_t> g_early_drops = 0;

bool Wanted() { return g_probes.Wants(ROCPROFD_KIND_MARKER) || !g_probes.decided(); }

// The parent's markers are the parent's to record.
void ForgetInForkedChild() {
  g_early_records.TakeNewestFirst();
  g_early_count = g_early_drops = 0;
  std::free(std::exchange(g_thread.range_ids, nullptr));
}

void Record(const rocprofd_record_t& record, const char* text) {
  if (!WriteOrDrop(record, text) && record.kind == abi::kKindCompletion)
    CountDrops(abi::kDroppedRangeEnds, 1);
}

void Write(rocprofd_marker_t marker, const char* text) {
  if (g_probes.decided()) {
    marker.record.start_ns = marker.record.end_ns = g_probes.Now();
    Record(marker.record, text);
  } else if (g_early_count < kMaxEarlyRecords) {
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, ForgetInForkedChild);
    ++g_early_count;
    Guarded([&] {
      g_early_records.Push(new EarlyRecord{marker, {text, marker.record.data_size}});
    });
    // Another thread's hsa_init may have flushed the others since we looked.
    if (g_probes.decided()) FlushEarlyMarkers();
  } else if (marker.record.kind == ROCPROFD_KIND_MARKER) {
    ++g_early_drops;
  }
}

// The ids of the two sorts of range come from different counters.
uint64_t NestedRangeId(uint64_t correlation_id) { return correlation_id << 1; }
uint64_t ProcessRangeId(uint64_t roctx_id) { return roctx_id << 1 | 1; }

rocprofd_marker_t NewMarker(rocprofd_marker_operation_t operation, const char* text) {
  rocprofd_marker_t marker{NewHeader<rocprofd_marker_t>(ROCPROFD_KIND_MARKER, operation)};
  marker.record.data_size = strnlen(text, abi::kMaxMarkerBytes);
  marker.record.correlation_id = NextCorrelationId();
  if (operation != ROCPROFD_MARKER_MARK) marker.record.status = ROCPROFD_WORK_IN_FLIGHT;
  return marker;
}

void EndRange(uint64_t id) {
  rocprofd_marker_t end{NewHeader<abi::Completion>(abi::kKindCompletion, ROCPROFD_KIND_MARKER)};
  end.record.correlation_id = id;
  Write(end, "");
}

const char* OrEmpty(const char* text) { return text != nullptr ? text : ""; }

void Push(const char* text) {
  const uint32_t depth = g_thread.range_depth++;
  if (!Wanted()) return;
  rocprofd_marker_t marker = NewMarker(ROCPROFD_MARKER_NESTED_RANGE, text);
  if (g_thread.range_ids == nullptr) {
    g_thread.range_ids = static_cast<uint64_t*>(std::calloc(kMaxDepth, sizeof(uint64_t)));
  }
  if (g_thread.range_ids == nullptr || depth >= kMaxDepth)
    return CountDrops(ROCPROFD_KIND_MARKER, 1);
  marker.id = g_thread.range_ids[depth] = NestedRangeId(marker.record.correlation_id);
  marker.depth = depth;
  Write(marker, text);
}

void Pop() {
  const uint32_t depth = --g_thread.range_depth;
  if (g_thread.range_ids == nullptr || depth >= kMaxDepth) return;
  const uint64_t id = std::exchange(g_thread.range_ids[depth], 0);
  if (id != 0 && Wanted()) EndRange(id);
}

}  // namespace

void FlushEarlyMarkers() {
  const bool wanted = g_probes.Wants(ROCPROFD_KIND_MARKER);
  for (EarlyRecord* next = g_early_records.TakeOldestFirst(); next != nullptr;) {
    EarlyRecord* early = std::exchange(next, next->next);
    early->marker.record.start_ns = early->marker.record.end_ns = early->time.InClock();
    if (wanted) Record(early->marker.record, early->text.data());
    delete early;
  }
  const uint64_t drops = g_early_drops.exchange(0);
  if (wanted) CountDrops(ROCPROFD_KIND_MARKER, drops);
}

// Without a ROCTx library behind them, these answer as it would.
#pragma GCC visibility push(default)
extern "C" {

void roctxMarkA(const char* text) {
  static constinit NextSymbol symbol("roctxMarkA");
  if (Wanted()) Write(NewMarker(ROCPROFD_MARKER_MARK, OrEmpty(text)), OrEmpty(text));
  if (auto* next = symbol.For<void(const char*)>(__builtin_return_address(0))) next(text);
}

int roctxRangePushA(const char* text) {
  static constinit NextSymbol symbol("roctxRangePushA");
  Push(OrEmpty(text));
  auto* next = symbol.For<int(const char*)>(__builtin_return_address(0));
  return next != nullptr ? next(text) : static_cast<int>(g_thread.range_depth) - 1;
}

int roctxRangePop() {
  static constinit NextSymbol symbol("roctxRangePop");
  const int depth = static_cast<int>(g_thread.range_depth) - 1;
  if (depth >= 0) Pop();
  auto* next = symbol.For<int()>(__builtin_return_address(0));
  return next != nullptr ? next() : depth;
}

uint64_t roctxRangeStartA(const char* text) {
  static constinit NextSymbol symbol("roctxRangeStartA");
  auto* next = symbol.For<uint64_t(const char*)>(__builtin_return_address(0));
  const uint64_t roctx_id = next != nullptr ? next(text) : NextCorrelationId();
  if (Wanted()) {
    rocprofd_marker_t marker = NewMarker(ROCPROFD_MARKER_PROCESS_RANGE, OrEmpty(text));
    marker.id = ProcessRangeId(roctx_id);
    Write(marker, OrEmpty(text));
  }
  return roctx_id;
}

void roctxRangeStop(uint64_t roctx_id) {
  static constinit NextSymbol symbol("roctxRangeStop");
  if (Wanted()) EndRange(ProcessRangeId(roctx_id));
  if (auto* next = symbol.For<void(uint64_t)>(__builtin_return_address(0))) next(roctx_id);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace rocprofd::agent

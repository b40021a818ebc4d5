// What the probes keep for each thread, and how they write a record. The common path takes no lock,
// allocates nothing and makes no system call.
#pragma once

#include <cstdint>

#include "agent-lib/core/prefetch.h"
#include "agent-lib/core/process_state.h"
#include "agent-lib/core/shared_region.h"

namespace rocprofd::agent {

// A kernel that RCCL launches through HIP, and where its packet went.
struct RcclLaunch {
  uint64_t id = 0;  // Of the HIP call.
  uint64_t packet_index = 0;
  uint64_t read_index = 0;
  uint32_t gpu_id = 0;  // 0 until a doorbell has been rung for it.
  uint32_t queue_id = 0;
};

// Has no constructor or destructor to run, so it is usable at any point in a thread's life.
struct ThreadState {
  // The region in which the thread keeps a writer, if any.
  SharedRegion* region = nullptr;
  RecordWriter writer;
  bool is_writing = false;  // A signal handler that finds this set leaves `writer` alone.
  uint32_t writer_number = 0;
  uint32_t borrowing_hint = 0;
  uint32_t thread_id = 0;
  uint64_t last_id = 0;

  // The calls that the thread is inside, for the records that they cause.
  uint64_t hsa_call = 0;
  uint64_t hip_call = 0;
  uint64_t hip_stream = 0;  // Never 0 inside a HIP call; see hip_ids.h.
  uint32_t graph_id = 0;
  const Redirection* outer_hip_call = nullptr;
  const Redirection* outer_roctx_call = nullptr;
  bool starts_or_ends_runtime = false;

  bool launches_for_rccl = false;
  bool creates_communicator = false;  // In the RCCL call or group that it is inside.
  uint32_t rccl_group_depth = 0;
  const Redirection* outer_rccl_call = nullptr;
  RcclLaunch rccl_launch;

  // The queue in which the thread has reserved slots without ringing the doorbell yet, and the
  // first of those slots.
  const void* unrung_queue = nullptr;
  uint64_t unrung_index = 0;
  const void* queue_being_destroyed = nullptr;
  bool is_creating_queue = false;

  uint32_t range_depth = 0;
  uint64_t* range_ids = nullptr;  // By depth; a mapping of kRangeIdsBytes.
  uint64_t releases_when_wait_failed = ~uint64_t{0};
  char noted_name[kThreadNameBytes] = {};  // See NoteThreadName().
};

inline constexpr size_t kMaxRangeDepth = 1024, kRangeIdsBytes = kMaxRangeDepth * sizeof(uint64_t);

// Initial-exec: the general model calls into the dynamic loader, which may allocate.
constinit inline thread_local ThreadState g_thread __attribute__((tls_model("initial-exec")));

// Arranges for the thread's writer and memory to be released.
void CleanUpWhenThreadEnds();
// Calls CleanUpWhenThreadEnds(), and remembers and returns the thread's id.
uint32_t RegisterThread();

inline uint32_t ThreadId() {
  return g_thread.thread_id != 0 ? g_thread.thread_id : RegisterThread();
}

// Threads take ids in blocks, since a shared counter would cost more than the rest of the probe.
inline constexpr uint64_t kIdsPerBlock = 4096;
uint64_t TakeIdBlock();

inline uint64_t NextCorrelationId() {
  if (g_thread.last_id % kIdsPerBlock == 0) [[unlikely]] {
    g_thread.last_id = TakeIdBlock();
  }
  return ++g_thread.last_id;
}

// The id that a record caused by the current HSA call carries.
inline uint64_t CauseId() {
  return g_thread.hsa_call != 0 ? g_thread.hsa_call : NextCorrelationId();
}

template <typename Record>
rocprofd_record_t NewHeader(uint16_t kind, uint16_t operation) {
  return {.size = sizeof(Record), .kind = kind, .thread_id = ThreadId(), .operation = operation};
}

// Writes a record and its data to shared memory. Returns false if there is none, or no room.
bool TryWrite(const rocprofd_record_t& record, const void* data = nullptr);

// Works like TryWrite(), but waits for room if the process's owner has asked for that, and then
// counts the record as dropped.
bool WriteOrDrop(const rocprofd_record_t& record, const void* data = nullptr);
void CountDrops(uint16_t kind, uint64_t count);
// Tells the daemon of work that can be neither recorded nor counted.
void ReportUnseen(abi::Unseen cause);

[[gnu::always_inline]] inline void SetWriting(bool is_writing) {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  g_thread.is_writing = is_writing;
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

// The quick way to write a record without data: straight into the thread's own chunk. Building it
// on the stack and copying it would stall on every field that is narrower than the copy's loads.
// Returns null if it must go through WriteOrDrop() instead. Otherwise the caller fills it, and
// calls EndRecord().
template <typename Record>
[[gnu::always_inline]] inline Record* BeginRecord() {
  constexpr size_t kPrefetchBytes = 1024;
  if (g_thread.is_writing) [[unlikely]] {
    return nullptr;
  }
  SetWriting(true);
  if (!g_thread.writer.HasRoom(sizeof(Record)) ||
      g_thread.region != g_region.load(std::memory_order_relaxed)) [[unlikely]] {
    SetWriting(false);
    return nullptr;
  }
  char* place = g_thread.writer.position();
  for (size_t line = 0; line < sizeof(Record); line += abi::kCacheLine) {
    PrefetchToWrite(place + kPrefetchBytes + line);
  }
  if (place == nullptr) __builtin_unreachable();
  return reinterpret_cast<Record*>(place);
}

template <typename Record>
[[gnu::always_inline]] inline void EndRecord(Record* record) {
  g_thread.writer.Commit(reinterpret_cast<char*>(record + 1));
  SetWriting(false);
}

// Has `fill` build a record in the thread's chunk if there is room, and otherwise on the stack for
// WriteOrDrop().
template <typename Record, typename Fill>
[[gnu::always_inline]] inline void WriteInPlace(Fill fill) {
  if (Record* place = BeginRecord<Record>()) [[likely]] {
    fill(*place);
    return EndRecord(place);
  }
  Record record;
  fill(record);
  WriteOrDrop(reinterpret_cast<const rocprofd_record_t&>(record));
}

void SetRingWait(uint64_t ns);

}  // namespace rocprofd::agent

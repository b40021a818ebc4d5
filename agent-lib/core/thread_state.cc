#include "agent-lib/core/thread_state.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent-lib/core/given_names.h"
#include "agent-lib/core/guarded.h"
#include "agent-lib/core/hip_ids.h"

namespace rocprofd::agent {
namespace {

constexpr useconds_t kRingPollUs = 100;

constinit std::atomic<uint64_t> g_ids_taken = 0;
constinit std::atomic<uint64_t> g_ring_wait_ns = 0;

// A later thread may get the same id, and must get neither this one's name nor its streams.
void ForgetThread() {
  const bool has_records = g_thread.thread_id != 0;
  g_thread.thread_id = gettid();
  if (has_records) NoteThreadName();
  Guarded([] {
    PublishThreadNames();
    ForgetName(ROCPROFD_NAME_OF_THREAD, g_thread.thread_id);
  });
  ForgetStreamsOfThread(g_thread.thread_id);
}

// If a later destructor records something, the thread registers again and this runs again.
void OnThreadExit(void*) {
  ForgetThread();
  if (g_thread.region != nullptr && g_thread.region == g_region.load()) {
    g_thread.region->chunks().ReturnWriter(g_thread.writer_number, g_thread.writer);
  }
  if (g_thread.range_ids != nullptr) munmap(g_thread.range_ids, kRangeIdsBytes);
  g_thread = {};
}

// A stopped daemon costs each thread one wait, not one for every record.
bool WaitAndWrite(const rocprofd_record_t& record, const void* data) {
  const uint64_t timeout_ns = g_ring_wait_ns.load(std::memory_order_relaxed);
  SharedRegion* region = g_region.load();
  if (timeout_ns == 0 || region == nullptr ||
      region->chunks().releases() == g_thread.releases_when_wait_failed) {
    return false;
  }
  const NoCancellation no_cancellation;
  const uint64_t deadline = abi::BoottimeNs() + timeout_ns;
  while (abi::BoottimeNs() < deadline && region == g_region.load()) {
    usleep(kRingPollUs);
    if (TryWrite(record, data)) return true;
  }
  g_thread.releases_when_wait_failed = region->chunks().releases();
  return false;
}

}  // namespace

void CleanUpWhenThreadEnds() {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, OnThreadExit) == 0;
  if (has_key) pthread_setspecific(key, &g_thread);
}

uint32_t RegisterThread() {
  CleanUpWhenThreadEnds();
  g_thread.thread_id = gettid();
  g_thread.noted_name[0] = '\0';  // It may be that of a parent process's thread.
  NoteThreadName();
  return g_thread.thread_id;
}

uint64_t TakeIdBlock() {
  // Nothing announces that a thread has been renamed, and this call is rare enough to check.
  if (g_thread.thread_id != 0) NoteThreadName();
  return g_ids_taken.fetch_add(kIdsPerBlock, std::memory_order_relaxed);
}

bool TryWrite(const rocprofd_record_t& record, const void* data) {
  SharedRegion* region = g_region.load(std::memory_order_acquire);
  if (region == nullptr) return false;
  ChunkPool& chunks = region->chunks();
  if (g_thread.is_writing) return chunks.WriteBorrowing(g_thread.borrowing_hint, record, data);
  SetWriting(true);
  if (g_thread.region != region) {
    g_thread.region = nullptr;
    g_thread.writer = {};
    if (const std::optional<uint32_t> number = chunks.KeepWriter(g_thread.writer)) {
      ThreadId();
      g_thread.region = region;
      g_thread.writer_number = *number;
    }
  }
  const bool written = g_thread.region != nullptr
                           ? chunks.Write(g_thread.writer, record, data)
                           : chunks.WriteBorrowing(g_thread.borrowing_hint, record, data);
  SetWriting(false);
  return written;
}

bool WriteOrDrop(const rocprofd_record_t& record, const void* data) {
  if (TryWrite(record, data) || WaitAndWrite(record, data)) return true;
  if (abi::IsEventKind(record.kind)) CountDrops(record.kind, 1);
  return false;
}

void CountDrops(uint16_t kind, uint64_t count) {
  if (SharedRegion* region = g_region.load(std::memory_order_acquire)) {
    region->header().dropped[kind].fetch_add(count, std::memory_order_relaxed);
  }
}

void ReportUnseen(abi::Unseen cause) {
  if (SharedRegion* region = g_region.load(std::memory_order_acquire)) {
    region->header().unseen[static_cast<size_t>(cause)].fetch_add(1, std::memory_order_relaxed);
  }
}

void SetRingWait(uint64_t ns) { g_ring_wait_ns = ns; }

}  // namespace rocprofd::agent

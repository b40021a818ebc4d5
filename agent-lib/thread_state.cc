#include "agent-lib/thread_state.h"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <utility>

namespace rocprofd::agent {
namespace {

constexpr useconds_t kRingPollUs = 100;

constinit std::atomic<uint64_t> g_ids_taken = 0;
constinit std::atomic<uint64_t> g_ring_wait_ns = 0;

// If a later destructor records something, the thread registers again and this runs again.
void OnThreadExit(void*) {
  if (std::exchange(g_thread.ring, {}) && g_thread.region == g_region.load()) {
    g_thread.region->Release(g_thread.ring_index);
  }
  std::free(g_thread.range_ids);
  g_thread = {};
}

// A stopped daemon costs each thread one wait, not one for every record.
bool WaitAndWrite(const rocprofd_record_t& record, const void* data) {
  const uint64_t patience = g_ring_wait_ns.load(std::memory_order_relaxed);
  if (patience == 0 || !g_thread.ring || g_thread.ring.tail() == g_thread.tail_when_wait_failed) {
    return false;
  }
  const uint64_t deadline = abi::BoottimeNs() + patience;
  while (abi::BoottimeNs() < deadline && g_thread.region == g_region.load()) {
    usleep(kRingPollUs);
    if (g_thread.ring.TryWrite(record, data)) return true;
  }
  g_thread.tail_when_wait_failed = g_thread.ring.tail();
  return false;
}

}  // namespace

uint32_t RegisterThread() {
  static pthread_key_t key;
  static const bool has_key = pthread_key_create(&key, OnThreadExit) == 0;
  [[maybe_unused]] static const int forgets_in_child =
      pthread_atfork(nullptr, nullptr, [] { g_thread.thread_id = 0; });
  if (has_key) pthread_setspecific(key, &g_thread);
  return g_thread.thread_id = gettid();
}

uint64_t TakeIdBlock() { return g_ids_taken.fetch_add(kIdsPerBlock, std::memory_order_relaxed); }

void ClaimRing() {
  SharedRegion* region = g_region.load(std::memory_order_acquire);
  if (g_thread.ring && g_thread.region == region) return;
  g_thread.region = region;
  g_thread.ring = {};
  if (region == nullptr) return;
  if (const std::optional<uint32_t> index = region->Claim()) {
    ThreadId();
    g_thread.ring_index = *index;
    g_thread.ring = region->Open(*index);
    g_thread.tail_when_wait_failed = ~uint64_t{0};
  }
}

bool TryWrite(const rocprofd_record_t& record, const void* data) {
  ClaimRing();
  return g_thread.ring && g_thread.ring.TryWrite(record, data);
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

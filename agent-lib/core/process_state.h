// What the probes of all threads share, and a child must not inherit. The kernel gives a child
// zeros here, however it was made: fork() runs handlers, but _Fork() and clone() do not. With zeros
// every probe and hook is off, and the child gets an agent of its own if it starts HSA.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <mutex>

#include "agent-lib/core/lazy_locked.h"
#include "agent-lib/core/probes.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::agent {

class Agent;
class Communicators;
class GivenNames;
class HipIdTable;
class SharedRegion;
struct Redirection;

inline constexpr size_t kPageBytes = 4096;

// See heap.cc.
struct HeapState {
  std::mutex mutex;
  void* free_blocks[16] = {};  // By the logarithm of their size.
  char* unused = nullptr;
  size_t unused_bytes = 0;
};

// See libraries/early_markers.cc.
struct EarlyMarkerState {
  std::atomic<uint32_t> writers = 0;
  std::atomic<uint64_t> bytes = 0;
  std::atomic<uint64_t> dropped_markers = 0;
  std::atomic<uint64_t> dropped_ends = 0;
};

inline constexpr size_t kThreadNameBytes = 16;

// See given_names.cc.
struct NameState {
  static constexpr uint32_t kBeingWritten = UINT32_MAX;

  // A thread's name on its way to the catalog.
  struct Slot {
    std::atomic<uint32_t> thread_id = 0;  // 0 if the slot is free.
    char name[kThreadNameBytes] = {};
  };

  LazyLocked<GivenNames> table;
  std::atomic<uint32_t> full_slots = 0;
  Slot slots[64];
};

// See hip_ids.cc.
struct HipIdState {
  // Grows whenever a stream's handle loses its id. Every dispatch reads it.
  alignas(abi::kCacheLine) std::atomic<uint32_t> generation = 0;
  alignas(abi::kCacheLine) LazyLocked<HipIdTable> table;
};

// See libraries/rccl/communicators.h.
struct RcclState {
  // Any function of the copy of RCCL that was called last. Every launch reads it.
  alignas(abi::kCacheLine) std::atomic<const Redirection*> library = nullptr;
  std::atomic<int32_t> open_captures = 0;  // Of streams into graphs.
  alignas(abi::kCacheLine) LazyLocked<Communicators> communicators;
};

// See pauses.cc. It is abi::PauseLog in both clocks.
struct PauseState {
  std::atomic<uint64_t> changes = 0;
  std::atomic<uint64_t> tsc[abi::PauseLog::kKept] = {};
  std::atomic<uint64_t> boottime[abi::PauseLog::kKept] = {};
};

struct alignas(kPageBytes) ProcessState {
  // The region is null while no daemon is connected.
  std::atomic<SharedRegion*> region = nullptr;
  Probes probes;
  // A copy or a range has gone unrecorded since packets were last traced.
  std::atomic<bool> has_untraced_activity = false;
  Agent* agent = nullptr;
  // By function id; see hsa/dispatch_table.h.
  void* hooks[abi::kHsaFunctionIds] = {};
  alignas(abi::kCacheLine) HeapState heap;
  EarlyMarkerState early_markers;
  NameState names;
  HipIdState hip_ids;
  RcclState rccl;
  std::mutex runtime_lifetime_mutex;  // See libraries/hsa_lifetime.cc.
  std::mutex queue_creation_mutex;    // See hsa/queues/queue_creation_lock.h.
  PauseState pauses;
};

constinit inline ProcessState g_process;
inline constexpr auto& g_region = g_process.region;
inline constexpr auto& g_probes = g_process.probes;

inline void NoteUntracedActivity() {
  std::atomic<bool>& flag = g_process.has_untraced_activity;
  if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
}

// Must be called before anything is put in g_process. A process that never uses a GPU makes no such
// call.
inline void WipeProcessStateInChildren() { madvise(&g_process, sizeof g_process, MADV_WIPEONFORK); }

}  // namespace rocprofd::agent

// Numbers HIP's streams and graphs. HIP gives an old handle to a new object, and the handles of its
// default streams mean another stream on each GPU and thread, so a handle identifies nothing. An id
// is given when one is first needed, and never again. There is one set for the process, and the
// application's threads call the functions here.
#pragma once

#include <cstdint>
#include <string_view>

#include "agent-lib/core/process_state.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::agent {

// HIP's hipStreamLegacy. Inside the agent it stands for the null stream too, so that 0 can mean
// that a thread is in no HIP call.
inline constexpr uint64_t kHipDefaultStream = 1;

// Returns the handle as rocprofd_work_t::hip_stream records it.
constexpr uint64_t RecordedHandle(uint64_t hip_stream) {
  return hip_stream == kHipDefaultStream ? 0 : hip_stream;
}

// What a dispatch or a copy belongs to.
struct HipIds {
  uint32_t stream_id = 0;
  uint32_t graph_id = 0;
  uint16_t graph_node = 0;
};

// StreamIdOf() and GraphIdOf() take a lock. They return 0 for a null handle, and if memory runs
// out.
uint32_t StreamIdOf(uint64_t hip_stream, uint32_t thread_id, uint32_t gpu_id);
uint32_t GraphIdOf(uint64_t graph_exec);

// Numbers the next kernel or copy of the graph launch whose id is `hip_call`. Returns 0 if there is
// no graph.
uint16_t NextGraphNode(uint32_t graph_id, uint64_t hip_call);

// Called when a handle's stream or graph is about to end, or has just been made, so that the
// handle's next use gets a new id.
void ForgetHipHandle(uint64_t handle);
void ForgetStreamsOfThread(uint32_t thread_id);

// The name of a default stream holds on every GPU. It may throw std::bad_alloc.
void NameHipStream(uint64_t hip_stream, std::string_view name);

// Spares the dispatches of one queue the lock. It belongs to that queue's recorder.
class StreamIdCache {
 public:
  uint32_t Find(uint64_t hip_stream, uint32_t thread_id, uint32_t gpu_id) {
    if (hip_stream == 0) return 0;
    // No stream lies at an odd address.
    const uint64_t key =
        hip_stream == abi::kHipStreamPerThread ? uint64_t{thread_id} << 1 | 1 : hip_stream;
    const uint32_t generation = g_process.hip_ids.generation.load(std::memory_order_acquire);
    Entry& entry = entries_[key * 0x9e3779b97f4a7c15 >> (64 - kIndexBits)];
    if (entry.key != key || entry.generation != generation) [[unlikely]] {
      entry = {key, generation, StreamIdOf(hip_stream, thread_id, gpu_id)};
    }
    return entry.id;
  }

 private:
  static constexpr int kIndexBits = 6;

  struct Entry {
    uint64_t key = 0;
    uint32_t generation = 0;
    uint32_t id = 0;
  };

  Entry entries_[1 << kIndexBits];
};

}  // namespace rocprofd::agent

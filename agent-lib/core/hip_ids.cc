#include "agent-lib/core/hip_ids.h"

#include <unistd.h>

#include <map>
#include <string>

#include "agent-lib/core/given_names.h"
#include "agent-lib/core/guarded.h"
#include "agent-lib/core/thread_state.h"

namespace rocprofd::agent {

// The ids of live streams and graphs. It is used only under the lock of its LazyLocked.
class HipIdTable {
 public:
  // A handle, and for hipStreamPerThread the thread.
  using Handle = std::pair<uint64_t, uint32_t>;

  static Handle HandleOf(uint64_t hip_stream, uint32_t thread_id) {
    return {hip_stream, hip_stream == abi::kHipStreamPerThread ? thread_id : 0};
  }

  uint32_t StreamIdOf(Handle handle, uint32_t gpu_id) {
    Streams& streams = streams_[handle];
    const auto [entry, is_new] = streams.ids.try_emplace(IsOnEveryGpu(handle) ? gpu_id : 0);
    if (is_new) {
      entry->second = ++last_stream_id_;
      if (!streams.name.empty()) NameStream(entry->second, streams.name);
    }
    return entry->second;
  }

  uint32_t GraphIdOf(uint64_t graph_exec) {
    uint32_t& id = graphs_[graph_exec];
    if (id == 0) id = ++last_graph_id_;
    return id;
  }

  void Name(Handle handle, std::string_view name) {
    Streams& streams = streams_[handle];
    streams.name = name;
    for (const auto& [gpu_id, id] : streams.ids) NameStream(id, name);
  }

  void Forget(Handle handle) {
    graphs_.erase(handle.first);
    const auto entry = streams_.extract(handle);
    if (!entry) return;
    ++g_process.hip_ids.generation;
    for (const auto& [gpu_id, id] : entry.mapped().ids) ForgetName(ROCPROFD_NAME_OF_STREAM, id);
  }

 private:
  // The streams that one handle stands for.
  struct Streams {
    std::string name;
    std::map<uint32_t, uint32_t> ids;  // By gpu_id, if there is one on each.
  };

  static bool IsOnEveryGpu(Handle handle) { return handle.first <= abi::kHipStreamPerThread; }

  std::map<Handle, Streams> streams_;
  std::map<uint64_t, uint32_t> graphs_;
  uint32_t last_stream_id_ = 0;
  uint32_t last_graph_id_ = 0;
};

namespace {

// Each entry, indexed by graph id, holds the id of the graph's latest launch in its high bits and
// the number of that launch's last node in its low 16. One graph is launched by one thread at a
// time, though another that shares a queue may record its packets.
constinit std::atomic<uint64_t> g_launches[1024] = {};

constexpr auto& g_table = g_process.hip_ids.table;

// A process that has never recorded or named a stream has no table.
void Forget(HipIdTable::Handle handle) {
  if (!g_table.exists()) return;
  Guarded([&] { g_table.With([&](HipIdTable& table) { table.Forget(handle); }); });
}

}  // namespace

uint32_t StreamIdOf(uint64_t hip_stream, uint32_t thread_id, uint32_t gpu_id) {
  if (hip_stream == 0) return 0;
  const HipIdTable::Handle handle = HipIdTable::HandleOf(hip_stream, thread_id);
  uint32_t id = 0;
  Guarded([&] { g_table.With([&](HipIdTable& table) { id = table.StreamIdOf(handle, gpu_id); }); });
  return id;
}

uint32_t GraphIdOf(uint64_t graph_exec) {
  if (graph_exec == 0) return 0;
  uint32_t id = 0;
  Guarded([&] { g_table.With([&](HipIdTable& table) { id = table.GraphIdOf(graph_exec); }); });
  return id;
}

uint16_t NextGraphNode(uint32_t graph_id, uint64_t hip_call) {
  if (graph_id == 0) return 0;
  std::atomic<uint64_t>& launch = g_launches[graph_id % std::size(g_launches)];
  uint64_t state = launch.load(std::memory_order_relaxed);
  if (state >> 16 != hip_call) state = hip_call << 16;
  if (static_cast<uint16_t>(state) != UINT16_MAX) ++state;
  launch.store(state, std::memory_order_relaxed);
  return static_cast<uint16_t>(state);
}

void ForgetHipHandle(uint64_t handle) {
  if (handle > abi::kHipStreamPerThread) Forget({handle, 0});
}

void ForgetStreamsOfThread(uint32_t thread_id) { Forget({abi::kHipStreamPerThread, thread_id}); }

void NameHipStream(uint64_t hip_stream, std::string_view name) {
  if (hip_stream == abi::kHipStreamPerThread) CleanUpWhenThreadEnds();
  const HipIdTable::Handle handle =
      HipIdTable::HandleOf(hip_stream != 0 ? hip_stream : kHipDefaultStream, gettid());
  g_table.With([&](HipIdTable& table) { table.Name(handle, name); });
}

}  // namespace rocprofd::agent

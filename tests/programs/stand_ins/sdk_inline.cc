// The SDK's inline mode, which leaves queues as they are and hooks their write index and doorbell.
// While it is idle, the hooks pass every call on. While it traces, producers move an index of its
// own, and it writes the hardware's directly, past every tool below it.

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <atomic>
#include <chrono>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "tests/programs/stand_ins/rocm10.h"
#include "tests/programs/stand_ins/sdk.h"

namespace rocprofd::stand_in::sdk {
namespace {

using Packet = hsa_kernel_dispatch_packet_t;

struct Queue {
  amd_queue_t& real;
  hsa_agent_t gpu;  // Zero unless its creation was seen, and only then is it traced.
  std::atomic<uint64_t> reserved;
  uint64_t published;
  std::mutex doorbell_mutex;
};

// The dispatches of one ring of a doorbell. All are taken to have ended when the last has.
struct Batch {
  struct Dispatch {
    hsa_signal_t signal;
    bool is_ours;
  };

  hsa_agent_t gpu;
  std::vector<Dispatch> dispatches;
  hsa_signal_value_t last_value_before = 0;
};

std::mutex g_mutex;
// Never destroyed, since threads use them while the program exits.
auto& g_queues = *new std::map<const hsa_queue_t*, std::shared_ptr<Queue>>;
auto& g_new_batches = *new std::list<Batch>;
auto& g_free_signals = *new std::vector<hsa_signal_t>;

std::shared_ptr<Queue> Find(const hsa_queue_t* handle) {
  const std::lock_guard lock(g_mutex);
  const auto found = g_queues.find(handle);
  return found != g_queues.end() ? found->second : nullptr;
}

std::shared_ptr<Queue> FindOrAdd(const hsa_queue_t* handle) {
  if (auto known = Find(handle)) return known;
  auto& real = *reinterpret_cast<amd_queue_t*>(const_cast<hsa_queue_t*>(handle));
  Must(g_next.amd[kProfileQueue](&real.hsa_queue, 1));
  const uint64_t index = real.write_dispatch_id;
  const std::shared_ptr<Queue> added(new Queue{real, {}, index, index});
  const std::lock_guard lock(g_mutex);
  return g_queues.try_emplace(handle, added).first->second;
}

hsa_signal_t TakeSignal() {
  std::unique_lock lock(g_mutex);
  if (g_free_signals.empty()) {
    lock.unlock();
    return g_next.NewSignal(0);
  }
  const hsa_signal_t signal = g_free_signals.back();
  g_free_signals.pop_back();
  return signal;
}

// A producer's signal stays in its packet. It is raised by one, so that nobody reuses it before its
// times have been read.
void Trace(Packet& packet, Batch& batch) {
  const bool is_ours = packet.completion_signal.handle == 0;
  if (is_ours) packet.completion_signal = TakeSignal();
  g_next.core.hsa_signal_add_scacq_screl_fn(packet.completion_signal, 1);
  batch.dispatches.push_back({packet.completion_signal, is_ours});
  batch.last_value_before = g_next.core.hsa_signal_load_scacquire_fn(packet.completion_signal);
  WorkBegins();
}

bool FinishIfEnded(const Batch& batch) {
  const hsa_signal_t last = batch.dispatches.back().signal;
  if (g_next.core.hsa_signal_load_scacquire_fn(last) >= batch.last_value_before) return false;
  for (const auto [signal, is_ours] : batch.dispatches) {
    RecordDispatch(batch.gpu, signal);
    if (is_ours) {
      const std::lock_guard lock(g_mutex);
      g_free_signals.push_back(signal);
    } else {
      g_next.core.hsa_signal_subtract_relaxed_fn(signal, 1);
    }
  }
  return true;
}

void FinishBatches() {
  for (std::list<Batch> running;; std::this_thread::sleep_for(std::chrono::microseconds(100))) {
    running.remove_if(FinishIfEnded);
    const std::lock_guard lock(g_mutex);
    running.splice(running.end(), g_new_batches);
  }
}

// Traces the packets that have become valid, and moves the hardware's index past them.
Batch Publish(Queue& queue) {
  const hsa_queue_t& ring = queue.real.hsa_queue;
  // A slot that is reserved a lap ahead still holds the last lap's packet.
  const uint64_t end = std::min(queue.reserved.load(), queue.real.read_dispatch_id + ring.size);
  Batch batch = {queue.gpu};
  for (; queue.published < end; ++queue.published) {
    Packet& packet = static_cast<Packet*>(ring.base_address)[queue.published % ring.size];
    const hsa_packet_type_t type = TypeOf(std::atomic_ref(packet.header).load());
    if (type == HSA_PACKET_TYPE_INVALID) break;
    if (type == HSA_PACKET_TYPE_KERNEL_DISPATCH && queue.gpu.handle != 0) Trace(packet, batch);
  }
  __atomic_store_n(&queue.real.write_dispatch_id, queue.published, __ATOMIC_RELEASE);
  return batch;
}

template <auto kFunction>
void StoreSignal(hsa_signal_t signal, hsa_signal_value_t value) {
  const auto& inside = *reinterpret_cast<const amd_signal_t*>(signal.handle);
  const bool is_doorbell =
      inside.kind == AMD_SIGNAL_KIND_DOORBELL || inside.kind == AMD_SIGNAL_KIND_LEGACY_DOORBELL;
  const auto queue = g_tracing && is_doorbell ? Find(&inside.queue_ptr->hsa_queue) : nullptr;
  if (queue == nullptr) return (g_next.core.*kFunction)(signal, value);

  const std::lock_guard doorbell_lock(queue->doorbell_mutex);
  if (queue->published >= queue->reserved) return (g_next.core.*kFunction)(signal, value);
  Batch batch = Publish(*queue);
  if (queue->published > 0) (g_next.core.*kFunction)(signal, queue->published - 1);
  if (batch.dispatches.empty()) return;
  static std::once_flag started;
  std::call_once(started, [] { std::thread(FinishBatches).detach(); });
  const std::lock_guard lock(g_mutex);
  g_new_batches.push_back(std::move(batch));
}

template <auto kFunction>
uint64_t LoadIndex(const hsa_queue_t* queue) {
  return g_tracing ? FindOrAdd(queue)->reserved.load() : (g_next.core.*kFunction)(queue);
}

template <auto kFunction>
void StoreIndex(const hsa_queue_t* queue, uint64_t value) {
  return g_tracing ? FindOrAdd(queue)->reserved.store(value)
                   : (g_next.core.*kFunction)(queue, value);
}

template <auto kFunction>
uint64_t AddToIndex(const hsa_queue_t* queue, uint64_t count) {
  return g_tracing ? FindOrAdd(queue)->reserved.fetch_add(count)
                   : (g_next.core.*kFunction)(queue, count);
}

template <auto kFunction>
uint64_t SwapIndex(const hsa_queue_t* queue, uint64_t expected, uint64_t value) {
  if (!g_tracing) return (g_next.core.*kFunction)(queue, expected, value);
  FindOrAdd(queue)->reserved.compare_exchange_strong(expected, value);
  return expected;
}

hsa_status_t CreateQueue(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type,
                         QueueErrorHandler* on_error, void* data, uint32_t scratch_bytes,
                         uint32_t lds_bytes, hsa_queue_t** queue) {
  const hsa_status_t status = g_next.core.hsa_queue_create_fn(gpu, size, type, on_error, data,
                                                              scratch_bytes, lds_bytes, queue);
  if (status == HSA_STATUS_SUCCESS) FindOrAdd(*queue)->gpu = gpu;
  return status;
}

hsa_status_t CreateDescribedQueues(hsa_agent_t gpu, QueueDescriptor* descriptors, uint32_t count) {
  const hsa_status_t status = g_next.amd[kCreateQueues](gpu, descriptors, count);
  for (uint32_t i = 0; i < count; ++i) {
    const QueueDescriptor& made = descriptors[i];
    if (made.queue != nullptr && made.engine == Engine::kCompute) FindOrAdd(made.queue)->gpu = gpu;
  }
  return status;
}

hsa_status_t DestroyQueue(hsa_queue_t* queue) {
  {
    const std::lock_guard lock(g_mutex);
    g_queues.erase(queue);
  }
  return g_next.core.hsa_queue_destroy_fn(queue);
}

}  // namespace

void HookInlineQueues(HsaApiTable& root) {
  root.core_->hsa_queue_create_fn = CreateQueue;
  root.core_->hsa_queue_destroy_fn = DestroyQueue;
  AmdTable& amd = AmdTable::Of(root);
  if (amd.size() > kCreateQueues.index) amd[kCreateQueues] = CreateDescribedQueues;

#define HOOK(hook, name) root.core_->hsa_##name##_fn = hook<&CoreApiTable::hsa_##name##_fn>
  HOOK(LoadIndex, queue_load_write_index_relaxed);
  HOOK(LoadIndex, queue_load_write_index_scacquire);
  HOOK(StoreIndex, queue_store_write_index_relaxed);
  HOOK(StoreIndex, queue_store_write_index_screlease);
  HOOK(AddToIndex, queue_add_write_index_relaxed);
  HOOK(AddToIndex, queue_add_write_index_scacquire);
  HOOK(AddToIndex, queue_add_write_index_screlease);
  HOOK(AddToIndex, queue_add_write_index_scacq_screl);
  HOOK(SwapIndex, queue_cas_write_index_relaxed);
  HOOK(SwapIndex, queue_cas_write_index_scacquire);
  HOOK(SwapIndex, queue_cas_write_index_screlease);
  HOOK(SwapIndex, queue_cas_write_index_scacq_screl);
  HOOK(StoreSignal, signal_store_relaxed);
  HOOK(StoreSignal, signal_store_screlease);
  HOOK(StoreSignal, signal_silent_store_relaxed);
  HOOK(StoreSignal, signal_silent_store_screlease);
#undef HOOK

  // The runtime may be starting for a second time, and then the signals of the first are gone.
  const std::lock_guard lock(g_mutex);
  g_free_signals.clear();
}

void CatchUpWithQueues() {
  const std::lock_guard lock(g_mutex);
  for (const auto& [handle, queue] : g_queues) {
    queue->reserved = queue->published = queue->real.write_dispatch_id;
  }
}

}  // namespace rocprofd::stand_in::sdk

// The HSA functions through which an application makes, fills and rings its queues.

#include <span>
#include <type_traits>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/gpu_faults.h"
#include "agent-lib/hsa/queues/queue_creation_lock.h"
#include "agent-lib/hsa/queues/queues.h"

namespace rocprofd::agent {
namespace {

// The instance whose hooks are installed.
constinit Queues* g_queues = nullptr;

using Kind = Queues::Kind;

// hsa_amd_queue_create_desc_t, which is newer than the headers that we build with.
struct Descriptor {
  enum Engine : uint8_t { kCompute, kSdma, kAie };

  // Another version may have another size, so a list cannot be read beyond its first unknown
  // descriptor.
  bool is_known() const { return version == 1; }

  uint16_t version;
  uint16_t flags;
  Engine engine;
  uint8_t unread0[11];
  QueueErrorCallback callback;
  void* data;
  hsa_queue_t* queue;
  uint8_t unread1[56];
};
static_assert(sizeof(Descriptor) == 96);

template <typename... Arguments>
hsa_status_t CreateLocked(hsa_status_t (*create)(Arguments...),
                          std::type_identity_t<Arguments>... arguments) {
  const QueueCreationLock lock;
  return create(arguments...);
}

template <uint16_t kId, Kind kKind>
hsa_status_t CreateQueue(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type,
                         QueueErrorCallback callback, void* data, uint32_t scratch, uint32_t lds,
                         hsa_queue_t** queue) {
  const hsa_status_t status =
      CreateLocked(reinterpret_cast<decltype(&hsa_queue_create)>(g_next[kId]), gpu, size, type,
                   Observed(callback), data, scratch, lds, queue);
  if (status == HSA_STATUS_SUCCESS) g_queues->Add(*queue, gpu, kKind);
  return status;
}

hsa_status_t CreateQueues(hsa_agent_t gpu, Descriptor* descriptors, uint32_t count) {
  const std::span all(descriptors, descriptors != nullptr ? count : 0);
  const std::span known(all.begin(), std::ranges::find_if_not(all, &Descriptor::is_known));
  // A call that fails may have made some queues, and may not have reached the other descriptors.
  for (Descriptor& descriptor : known) {
    descriptor.queue = nullptr;
    descriptor.callback = Observed(descriptor.callback);
  }
  const hsa_status_t status =
      CreateLocked(NEXT_AS(decltype(&CreateQueues), hsa_amd_queue_create), gpu, descriptors, count);
  for (Descriptor& descriptor : known) {
    descriptor.callback = Unobserved(descriptor.callback);
    if (descriptor.queue == nullptr || descriptor.engine == Descriptor::kAie) continue;
    if (descriptor.engine > Descriptor::kAie) {
      g_queues->OnUnknownQueue();
    } else {
      const bool is_sdma = descriptor.engine == Descriptor::kSdma;
      g_queues->Add(descriptor.queue, gpu, is_sdma ? Kind::kSdma : Kind::kCompute);
    }
  }
  if (status == HSA_STATUS_SUCCESS && known.size() < all.size()) g_queues->OnUnknownQueue();
  return status;
}

hsa_status_t AcquireCountedQueue(hsa_agent_t gpu, uint32_t type, uint32_t priority,
                                 QueueErrorCallback callback, void* data, uint64_t flags,
                                 hsa_queue_t** handle) {
  const hsa_status_t status =
      CreateLocked(NEXT_AS(decltype(&AcquireCountedQueue), hsa_amd_counted_queue_acquire), gpu,
                   type, priority, Observed(callback), data, flags, handle);
  if (status == HSA_STATUS_SUCCESS) g_queues->Add(*handle, gpu, Kind::kCounted);
  return status;
}

// A later tool forgets a queue before it passes the call on, and would adopt it anew if we then
// gave back its index. So we hear of the application's queues above that tool, and of its own below
// it.
constinit void* g_destroy_of_later_tool = nullptr;

hsa_status_t DestroyAboveTools(hsa_queue_t* queue) {
  const auto next = reinterpret_cast<decltype(&hsa_queue_destroy)>(g_destroy_of_later_tool);
  // A forked child has no hooks.
  if (g_process.hooks[abi::id::hsa_queue_destroy] == nullptr) return next(queue);
  g_thread.queue_being_destroyed = queue;
  const hsa_status_t status = g_queues->Destroy(queue, next);
  g_thread.queue_being_destroyed = nullptr;
  return status;
}

hsa_status_t DestroyQueue(hsa_queue_t* queue) {
  if (queue == g_thread.queue_being_destroyed) return NEXT(hsa_queue_destroy)(queue);
  return g_queues->Destroy(queue, NEXT(hsa_queue_destroy));
}

// Profiling stays on, so that a later session finds it so.
hsa_status_t SetProfilerEnabled(hsa_queue_t* queue, int enable) {
  const bool is_ours = queue != nullptr && Queues::Find(queue->doorbell_signal) != nullptr;
  return NEXT(hsa_amd_profiling_set_profiler_enabled)(queue, is_ours ? 1 : enable);
}

// A soft queue's doorbell is an ordinary signal, and no GPU reads its packets.
void CheckForUnknownQueue(hsa_signal_t signal) {
  if (signal.handle != 0 && RawSignal(signal).kind < AMD_SIGNAL_KIND_INVALID) [[unlikely]] {
    g_queues->OnUnknownQueue();
  }
}

TracedQueue* Find(const hsa_queue_t* handle) {
  if (handle == nullptr) return nullptr;
  TracedQueue* queue = Queues::Find(handle->doorbell_signal);
  if (queue == nullptr) CheckForUnknownQueue(handle->doorbell_signal);
  return queue;
}

void OnReservedInInterceptQueue(TracedQueue* queue, uint64_t first, uint64_t end) {
  if (queue == nullptr || end <= first || !g_probes.WantsPackets()) return;
  queue->recorder.origins().OnReserved(first, end - first);
}

bool IsPlain(const TracedQueue* queue) { return queue != nullptr && !queue->is_intercepted; }

template <uint16_t kId>
uint64_t LoadIndex(const hsa_queue_t* handle) {
  if (const TracedQueue* queue = Find(handle); IsPlain(queue)) {
    if (const WriteIndex::State state = queue->plain.state(); state.held()) return state.index();
  }
  return reinterpret_cast<uint64_t (*)(const hsa_queue_t*)>(g_next[kId])(handle);
}

template <uint16_t kId>
void StoreIndex(const hsa_queue_t* handle, uint64_t index) {
  const auto next = reinterpret_cast<PlainQueue::StoreFunction>(g_next[kId]);
  TracedQueue* queue = Find(handle);
  if (IsPlain(queue)) return queue->plain.StoreIndex(handle, index, next);
  if (queue != nullptr) {
    OnReservedInInterceptQueue(queue, NEXT(hsa_queue_load_write_index_relaxed)(handle), index);
  }
  next(handle, index);
}

[[gnu::noinline]] uint64_t AddToOtherIndex(const hsa_queue_t* handle, uint64_t count,
                                           PlainQueue::AddFunction next) {
  const uint64_t first = next(handle, count);
  OnReservedInInterceptQueue(Find(handle), first, first + count);
  return first;
}

template <uint16_t kId>
uint64_t AddToIndex(const hsa_queue_t* handle, uint64_t count) {
  const auto next = reinterpret_cast<PlainQueue::AddFunction>(g_next[kId]);
  TracedQueue* queue = handle != nullptr ? Queues::Find(handle->doorbell_signal) : nullptr;
  if (IsPlain(queue)) [[likely]] {
    return queue->plain.AddToIndex(handle, count, next);
  }
  return AddToOtherIndex(handle, count, next);
}

template <uint16_t kId>
uint64_t SwapIndex(const hsa_queue_t* handle, uint64_t expected, uint64_t index) {
  const auto next = reinterpret_cast<PlainQueue::SwapFunction>(g_next[kId]);
  TracedQueue* queue = Find(handle);
  if (IsPlain(queue)) return queue->plain.SwapIndex(handle, expected, index, next);
  const uint64_t found = next(handle, expected, index);
  if (found == expected) OnReservedInInterceptQueue(queue, expected, index);
  return found;
}

[[gnu::noinline]] void StoreToOtherSignal(hsa_signal_t signal, hsa_signal_value_t value,
                                          PlainQueue::DoorbellFunction next,
                                          TracedQueue* intercepted) {
  if (intercepted == nullptr) {
    CheckForUnknownQueue(signal);
    g_app_signals->BeforeStore(signal);
  } else if (g_probes.WantsPackets()) {
    intercepted->recorder.origins().OnDoorbell(value + 1);
  }
  next(signal, value);
}

[[gnu::noinline]] void NoteRcclLaunch(const TracedQueue* queue, hsa_signal_value_t packet_index) {
  // HIP rings for barriers too. The ring of an intercept queue is not ours to read.
  if (queue == nullptr || (IsPlain(queue) && !queue->plain.HasOrHadKernelAt(packet_index))) return;
  RcclLaunch& launch = g_thread.rccl_launch;
  launch.gpu_id = queue->recorder.gpu().gpu_id;
  launch.queue_id = queue->recorder.queue_id();
  launch.packet_index = packet_index;
  launch.read_index = IsPlain(queue) ? queue->plain.LoadReadIndex() : packet_index;
}

template <uint16_t kId>
void StoreSignal(hsa_signal_t signal, hsa_signal_value_t value) {
  const auto next = reinterpret_cast<PlainQueue::DoorbellFunction>(g_next[kId]);
  TracedQueue* queue = Queues::Find(signal);
  if (g_thread.launches_for_rccl) [[unlikely]] {
    NoteRcclLaunch(queue, value);
  }
  if (!IsPlain(queue)) return StoreToOtherSignal(signal, value, next, queue);
  if (queue->plain.state().idle()) [[likely]] {
    return next(signal, value);
  }
  queue->plain.RingDoorbell(value, next);
}

}  // namespace

void Queues::InstallLateHooks(const TableLayout& layout) {
  InstallProducerWrappers(layout);
  HookAboveLaterTools(layout, abi::id::hsa_queue_destroy,
                      reinterpret_cast<void*>(&DestroyAboveTools), g_destroy_of_later_tool);
}

void Queues::InstallHooks() {
  g_queues = this;
  HOOK(hsa_queue_create, (CreateQueue<abi::id::hsa_queue_create, Kind::kCompute>));
  HOOK_AS(decltype(&hsa_queue_create), hsa_amd_queue_intercept_create,
          (CreateQueue<abi::id::hsa_amd_queue_intercept_create, Kind::kIntercept>));
  HOOK_AS(decltype(&CreateQueues), hsa_amd_queue_create, CreateQueues);
  HOOK_AS(decltype(&AcquireCountedQueue), hsa_amd_counted_queue_acquire, AcquireCountedQueue);
  HOOK(hsa_queue_destroy, DestroyQueue);
  HOOK(hsa_amd_profiling_set_profiler_enabled, SetProfilerEnabled);

#define HOOK_WITH(hook, name) HOOK(name, hook<abi::id::name>)
  HOOK_WITH(LoadIndex, hsa_queue_load_write_index_relaxed);
  HOOK_WITH(LoadIndex, hsa_queue_load_write_index_scacquire);
  HOOK_WITH(StoreIndex, hsa_queue_store_write_index_relaxed);
  HOOK_WITH(StoreIndex, hsa_queue_store_write_index_screlease);
  HOOK_WITH(AddToIndex, hsa_queue_add_write_index_relaxed);
  HOOK_WITH(AddToIndex, hsa_queue_add_write_index_scacquire);
  HOOK_WITH(AddToIndex, hsa_queue_add_write_index_screlease);
  HOOK_WITH(AddToIndex, hsa_queue_add_write_index_scacq_screl);
  HOOK_WITH(SwapIndex, hsa_queue_cas_write_index_relaxed);
  HOOK_WITH(SwapIndex, hsa_queue_cas_write_index_scacquire);
  HOOK_WITH(SwapIndex, hsa_queue_cas_write_index_screlease);
  HOOK_WITH(SwapIndex, hsa_queue_cas_write_index_scacq_screl);
  HOOK_WITH(StoreSignal, hsa_signal_store_relaxed);
  HOOK_WITH(StoreSignal, hsa_signal_store_screlease);
}

}  // namespace rocprofd::agent

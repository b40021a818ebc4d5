// The HSA functions through which an application makes, fills and rings its queues.

#include <dlfcn.h>

#include "agent-lib/hsa/bypassing_queues.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/queues.h"
#include "agent-lib/hsa/runtime.h"
#include "agent-lib/log.h"

namespace rocprofd::agent {

struct QueueHooks {
  using Create = decltype(&hsa_queue_create);
  using ErrorCallback = void (*)(hsa_status_t, hsa_queue_t*, void*);

  static bool Trace(hsa_queue_t* queue, hsa_agent_t gpu) {
    bool traced = false;
    Guarded([&] { traced = g_runtime->queues.Trace(queue, gpu); });
    return traced;
  }

  // These two also listen to hooks that stay in a forked child, which has no g_runtime.
  static void ListUntraced(hsa_queue_t* queue, hsa_agent_t gpu, hsa_queue_type32_t type) {
    if (g_runtime == nullptr) return;
    Guarded([&] {
      g_runtime->queues.ListUntraced(queue, gpu,
                                     type == HSA_QUEUE_TYPE_COOPERATIVE
                                         ? ROCPROFD_QUEUE_UNTRACED_COOPERATIVE
                                         : ROCPROFD_QUEUE_UNTRACED_REFUSED);
    });
  }

  static void ListCounted(hsa_queue_t* handle, hsa_agent_t gpu) {
    if (g_runtime != nullptr) Guarded([&] { g_runtime->queues.ListCounted(handle, gpu); });
  }

  static bool EarlierToolMakesQueues() {
    Dl_info owner;
    return dladdr(g_next[abi::id::hsa_queue_create], &owner) != 0 &&
           owner.dli_fname != g_runtime->library;
  }

  static hsa_status_t CreateQueue(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type,
                                  ErrorCallback callback, void* data, uint32_t scratch,
                                  uint32_t lds, hsa_queue_t** queue) {
    auto create = [&](Create with) {
      return with(gpu, size, type, callback, data, scratch, lds, queue);
    };
    if (type != HSA_QUEUE_TYPE_COOPERATIVE) {
      // An earlier tool gets its turn. If it makes an intercept queue, we join it there.
      if (EarlierToolMakesQueues()) {
        const hsa_status_t status = create(NEXT(hsa_queue_create));
        if (status != HSA_STATUS_SUCCESS || Trace(*queue, gpu)) return status;
        NEXT(hsa_queue_destroy)(*queue);
      }
      if (create(NEXT_AS(Create, hsa_amd_queue_intercept_create)) == HSA_STATUS_SUCCESS) {
        if (Trace(*queue, gpu)) return HSA_STATUS_SUCCESS;
        NEXT(hsa_queue_destroy)(*queue);
      }
    }
    const hsa_status_t status = create(NEXT(hsa_queue_create));
    if (status == HSA_STATUS_SUCCESS) ListUntraced(*queue, gpu, type);
    return status;
  }

  // A later tool's. Our handler is registered first, and so runs last, next to the hardware.
  static hsa_status_t CreateInterceptQueue(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type,
                                           ErrorCallback callback, void* data, uint32_t scratch,
                                           uint32_t lds, hsa_queue_t** queue) {
    const hsa_status_t status = NEXT_AS(Create, hsa_amd_queue_intercept_create)(
        gpu, size, type, callback, data, scratch, lds, queue);
    if (status == HSA_STATUS_SUCCESS && !Trace(*queue, gpu)) ListUntraced(*queue, gpu, type);
    return status;
  }

  static hsa_status_t DestroyQueue(hsa_queue_t* queue) {
    if (const TracedQueue* traced = FindActive(queue)) {
      g_runtime->thread_traces.BeforeQueueIsDestroyed(traced->gpu_id());
    }
    return g_runtime->queues.Destroy(queue);
  }

  static hsa_status_t SetProfilerEnabled(hsa_queue_t* queue, int enable) {
    const bool traced =
        Queues::traced_by_handle_.Find(reinterpret_cast<uint64_t>(queue)) != nullptr;
    return NEXT(hsa_amd_profiling_set_profiler_enabled)(queue, traced ? 1 : enable);
  }

  static TracedQueue* FindActive(const hsa_queue_t* queue) {
    return g_runtime->queues.FindActive(reinterpret_cast<uint64_t>(queue));
  }

  static void OnReserved(TracedQueue& queue, uint64_t first, uint64_t count) {
    if (g_probes.Wants(ROCPROFD_KIND_KERNEL_DISPATCH)) queue.origins().OnReserved(first, count);
  }

  template <uint16_t kId>
  static uint64_t LoadIndex(const hsa_queue_t* queue) {
    TracedQueue* traced = FindActive(queue);
    if (traced != nullptr && traced->pacer() != nullptr) return traced->pacer()->write_index();
    return reinterpret_cast<uint64_t (*)(const hsa_queue_t*)>(g_next[kId])(queue);
  }

  template <uint16_t kId>
  static void StoreIndex(const hsa_queue_t* queue, uint64_t index) {
    const auto next = reinterpret_cast<void (*)(const hsa_queue_t*, uint64_t)>(g_next[kId]);
    TracedQueue* traced = FindActive(queue);
    if (traced == nullptr) return next(queue, index);
    const uint64_t old = LoadIndex<abi::id::hsa_queue_load_write_index_relaxed>(queue);
    if (index > old) OnReserved(*traced, old, index - old);
    if (traced->pacer() == nullptr) return next(queue, index);
    traced->pacer()->write_index().store(index, std::memory_order_release);
  }

  template <uint16_t kId>
  static uint64_t AddToIndex(const hsa_queue_t* queue, uint64_t count) {
    const auto next = reinterpret_cast<uint64_t (*)(const hsa_queue_t*, uint64_t)>(g_next[kId]);
    TracedQueue* traced = FindActive(queue);
    if (traced == nullptr) return next(queue, count);
    QueuePacer* pacer = traced->pacer();
    const uint64_t first = pacer ? pacer->write_index().fetch_add(count) : next(queue, count);
    OnReserved(*traced, first, count);
    return first;
  }

  template <uint16_t kId>
  static uint64_t SwapIndex(const hsa_queue_t* queue, uint64_t expected, uint64_t index) {
    const auto next =
        reinterpret_cast<uint64_t (*)(const hsa_queue_t*, uint64_t, uint64_t)>(g_next[kId]);
    TracedQueue* traced = FindActive(queue);
    if (traced == nullptr) return next(queue, expected, index);
    uint64_t old = expected;
    if (QueuePacer* pacer = traced->pacer()) {
      pacer->write_index().compare_exchange_strong(old, index);
    } else {
      old = next(queue, expected, index);
    }
    if (old == expected && index > old) OnReserved(*traced, old, index - old);
    return old;
  }

  template <uint16_t kId>
  static void StoreSignal(hsa_signal_t signal, hsa_signal_value_t value) {
    if (TracedQueue* traced = g_runtime->queues.FindActive(signal.handle)) {
      if (g_probes.Wants(ROCPROFD_KIND_KERNEL_DISPATCH)) traced->origins().OnDoorbell(value);
      if (QueuePacer* pacer = traced->pacer()) return pacer->Feed();
    } else {
      g_runtime->signals.BeforeStore(signal);
    }
    reinterpret_cast<void (*)(hsa_signal_t, hsa_signal_value_t)>(g_next[kId])(signal, value);
  }
};

void Queues::InstallHooks(const TableLayout& layout) {
  WatchBypassingQueues(layout,
                       {.created = QueueHooks::ListUntraced, .acquired = QueueHooks::ListCounted});
  HOOK(hsa_queue_create, QueueHooks::CreateQueue);
  HOOK_AS(QueueHooks::Create, hsa_amd_queue_intercept_create, QueueHooks::CreateInterceptQueue);
  HOOK(hsa_queue_destroy, QueueHooks::DestroyQueue);
  HOOK(hsa_amd_profiling_set_profiler_enabled, QueueHooks::SetProfilerEnabled);

#define HOOK_WITH(hook, name) HOOK(name, QueueHooks::hook<abi::id::name>)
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

#include "agent-lib/runtime.h"

#include <dlfcn.h>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/allocations.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/gpu_faults.h"
#include "agent-lib/hsa/scratch.h"
#include "agent-lib/sources/counters/dispatch_counter.h"
#include "agent-lib/sources/thread_trace/tracer.h"

namespace rocprofd::agent {

namespace {

bool AnEarlierToolWrapsCopies(const std::string& library) {
  Dl_info owner;
  return dladdr(g_next[abi::id::hsa_amd_memory_async_copy], &owner) != 0 &&
         owner.dli_fname != library;
}

std::unique_ptr<Collector> MakeCollector(AqlprofileLibrary& library, const GpuAllocator& allocator,
                                         const abi::LeaseOffer& offer,
                                         const abi::LeaseMemory& shared) {
  if (offer.purpose == abi::LeaseOffer::Purpose::kCounters) {
    return std::make_unique<DispatchCounter>(library, allocator, shared.counters);
  }
  return std::make_unique<Tracer>(library, allocator, offer);
}

uint32_t GpuIdOfQueue(const hsa_queue_t& queue) {
  const TracedQueue* traced = Queues::Find(queue.doorbell_signal);
  return traced != nullptr ? traced->recorder.gpu().gpu_id : 0;
}

// ROCm 7.2 refuses every call by the time that it unloads its tools, so the agent counts references
// to finish before that. Unless it is preloaded, it misses a thread that waited to call hsa_init
// during the first such call.
constinit std::atomic<int> g_references = 0;
constinit Runtime::Listener g_listener = {};

hsa_status_t Init() {
  ++g_references;
  const hsa_status_t status = NEXT(hsa_init)();
  if (status != HSA_STATUS_SUCCESS) --g_references;
  return status;
}

hsa_status_t ShutDownRuntime() {
  if (--g_references != 0) return NEXT(hsa_shut_down)();
  g_listener.before_last_shut_down();
  const hsa_status_t status = NEXT(hsa_shut_down)();
  g_listener.after_last_shut_down();
  return status;
}

}  // namespace

Runtime::Runtime(const TableLayout& tables, std::string library_path, Catalog& catalog,
                 CodeSender& code_sender)
    : layout(tables),
      library(std::move(library_path)),
      code_objects(devices, catalog, code_sender),
      queues({devices, code_objects, signals, layout, other_profilers, gates}, catalog),
      copies(devices, signals, AnEarlierToolWrapsCopies(library)),
      leased_gpus(library, {devices, code_objects, other_profilers, queue_pool, MakeCollector},
                  gates) {}

std::unique_ptr<Runtime> Runtime::Attach(const TableLayout& layout, std::string library,
                                         Catalog& catalog, CodeSender& code_sender,
                                         Listener listener) {
  ReadDispatchTables(layout);
  auto runtime = std::make_unique<Runtime>(layout, std::move(library), catalog, code_sender);
  g_devices = &runtime->devices;
  g_references = 1;
  g_listener = listener;
  HOOK(hsa_init, Init);
  HOOK(hsa_shut_down, ShutDownRuntime);
  runtime->signals.InstallHooks();
  runtime->code_objects.InstallHooks();
  runtime->queues.InstallHooks();
  runtime->copies.InstallHooks();
  InstallAllocationHooks(runtime->allocations);
  InstallScratchHooks(layout, runtime->code_objects, GpuIdOfQueue);
  InstallFaultHandler({&runtime->allocations, GpuIdOfQueue, listener.on_gpu_fault});
  InstallWrappers(layout);
  return runtime;
}

bool Runtime::Harvest(bool last_look) {
  // A function that we do not know may submit anything, at any time.
  if (g_probes.WantsPackets() && layout.IsNewerThanKnown()) {
    ReportUnseen(abi::Unseen::kUnknownRuntime);
  }
  const bool is_paging = driver_events.Read(/*last_look=*/false);
  const bool copying = copies.tracker().Harvest();
  return queues.Harvest(last_look) || copying || is_paging;
}

void Runtime::ShutDown() {
  leased_gpus.Finish(/*runtime_may_restart=*/true);
  Guarded([&] { queue_pool.OnShutDown(); });
  sampler.Finish();
  driver_events.SetProbes({});
  copies.tracker().Close();
  Harvest(/*last_look=*/true);
  queues.SetTracing(false);
  signals.OnShutDown();
  Guarded([&] { queues.OnShutDown(); });
  Guarded([&] { code_objects.OnShutDown(); });
}

}  // namespace rocprofd::agent

#include "agent-lib/runtime.h"

#include <dlfcn.h>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/allocations.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {

namespace {

bool AnEarlierToolWrapsCopies(const std::string& library) {
  Dl_info owner;
  return dladdr(g_next[abi::id::hsa_amd_memory_async_copy], &owner) != 0 &&
         owner.dli_fname != library;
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
      queues(layout, {devices, code_objects, signals}, catalog),
      copies(devices, signals, AnEarlierToolWrapsCopies(library)) {}

void Runtime::Attach(const TableLayout& layout, std::string library, Catalog& catalog,
                     CodeSender& code_sender, Listener listener) {
  ReadDispatchTables(layout);
  delete std::exchange(g_runtime, new Runtime(layout, std::move(library), catalog, code_sender));
  g_references = 1;
  g_listener = listener;
  HOOK(hsa_init, Init);
  HOOK(hsa_shut_down, ShutDownRuntime);
  AppSignals::InstallHooks();
  CodeObjects::InstallHooks();
  Queues::InstallHooks();
  Copies::InstallHooks();
  InstallAllocationHooks();
  InstallWrappers(layout);
}

bool Runtime::Harvest(bool last_look) {
  // A function that we do not know may submit anything, at any time.
  if (g_probes.WantsPackets() && layout.IsNewerThanKnown()) {
    ReportUnseen(abi::Unseen::kUnknownRuntime);
  }
  const bool copying = copies.tracker().Harvest();
  return queues.Harvest(last_look) || copying;
}

void Runtime::ShutDown() {
  thread_traces.Finish();
  sampler.Finish();
  copies.tracker().Close();
  Harvest(/*last_look=*/true);
  queues.SetTracing(false);
  signals.OnShutDown();
  Guarded([&] { queues.OnShutDown(); });
  Guarded([&] { code_objects.OnShutDown(); });
}

}  // namespace rocprofd::agent

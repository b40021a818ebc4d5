#include "agent-lib/hsa/runtime.h"

#include <dlfcn.h>

#include <algorithm>

#include "agent-lib/hsa/allocations.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/log.h"

namespace rocprofd::agent {

namespace {

bool AnEarlierToolWrapsCopies(const std::string& library) {
  Dl_info owner;
  return dladdr(g_next[abi::id::hsa_amd_memory_async_copy], &owner) != 0 &&
         owner.dli_fname != library;
}

}  // namespace

Runtime::Runtime(const TableLayout& tables, std::string library_path, Catalog& catalog)
    : layout(tables),
      library(std::move(library_path)),
      code_objects(devices, catalog),
      queues(layout, {devices, code_objects, signals}, catalog),
      copies(devices, signals, AnEarlierToolWrapsCopies(library)) {}

void Runtime::Attach(const TableLayout& layout, std::string library, Catalog& catalog) {
  ReadDispatchTables(layout);
  delete std::exchange(g_runtime, new Runtime(layout, std::move(library), catalog));
  AppSignals::InstallHooks();
  CodeObjects::InstallHooks();
  Queues::InstallHooks();
  Copies::InstallHooks();
  InstallAllocationHooks();
  InstallWrappers(layout);
}

void Runtime::AbandonInForkedChild() {
  std::ranges::copy(g_next, g_hook_or_next);
  g_runtime = nullptr;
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
  sampler.Obey({});
  copies.tracker().Close();
  Harvest(/*last_look=*/true);
  signals.OnShutDown();
  Guarded([&] { queues.OnShutDown(); });
  Guarded([&] { code_objects.OnShutDown(); });
}

}  // namespace rocprofd::agent

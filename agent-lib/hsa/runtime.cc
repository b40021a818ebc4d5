#include "agent-lib/hsa/runtime.h"

#include <algorithm>

#include "agent-lib/hsa/allocations.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/log.h"

namespace rocprofd::agent {

void Runtime::Attach(const TableLayout& layout, std::string library, Catalog& catalog) {
  ReadDispatchTables(layout);
  delete std::exchange(g_runtime,
                       new Runtime(std::move(library), catalog, layout.InterceptQueuesOverflow()));
  AppSignals::InstallHooks();
  CodeObjects::InstallHooks();
  Queues::InstallHooks(layout);
  Copies::InstallHooks();
  InstallAllocationHooks();
  InstallWrappers(layout);
}

void Runtime::AbandonInForkedChild() {
  std::ranges::copy(g_next, g_hook_or_next);
  g_runtime = nullptr;
}

void Runtime::ShutDown() {
  thread_traces.Finish();
  sampler.Obey({});
  copies.tracker().Close();
  Harvest();
  signals.OnShutDown();
  Guarded([&] { queues.OnShutDown(); });
  Guarded([&] { code_objects.OnShutDown(); });
}

}  // namespace rocprofd::agent

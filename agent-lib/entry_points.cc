// How the HSA runtime, fork() and exit() reach the agent. Until the runtime calls OnLoad, the
// library has no thread, no descriptor and no handler.

#include <dlfcn.h>
#include <pthread.h>

#include <cstdlib>
#include <string_view>

#include "agent-lib/agent.h"
#include "agent-lib/log.h"
#include "agent-lib/preload/next_symbol.h"
#include "agent-lib/transport/shared_region.h"

namespace rocprofd::agent {
namespace {

constinit Agent* g_agent = nullptr;

// The child's copy of the agent may have been caught holding any lock, so it is leaked. If the
// child goes on to start HSA, it gets a new one.
void InForkedChild() {
  if (g_agent != nullptr) std::exchange(g_agent, nullptr)->AbandonInForkedChild();
}

// Programs often exit without hsa_shut_down, so OnUnload cannot be counted on.
[[gnu::destructor]] void AtExit() {
  if (g_agent != nullptr) g_agent->OnExit();
}

// Only a process's parent is sure to learn how it ended.
void PublishExitStatus(int status, void*) {
  if (SharedRegion* region = g_region.load()) {
    region->header().exit_status_plus_one = static_cast<uint8_t>(status) + 1;
  }
}

void Detach() {
  if (g_agent != nullptr) g_agent->OnUnload();
}

void Attach(TableHeader* tables) {
  Guarded([&] {
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, InForkedChild);
    [[maybe_unused]] static const int told = on_exit(PublishExitStatus, nullptr);
    if (g_agent == nullptr) g_agent = new Agent;
    Dl_info runtime;  // The root table is a global of the runtime.
    g_agent->OnLoad(tables, dladdr(tables, &runtime) != 0 ? runtime.dli_fname : "", Detach);
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// From ROCm 5.3, this makes the runtime take a preloaded library as a tool, even if the application
// has overwritten HSA_TOOLS_LIB. Lower numbers load first, and so sit nearer the hardware.
extern const uint32_t HSA_AMD_TOOL_PRIORITY = 10;

// Always true: ROCm 5.2 goes on to use the handle of a tool that declined.
bool OnLoad(TableHeader* tables, uint64_t, uint64_t, const char* const*) {
  Attach(tables);
  return true;
}

// AMD's builds of the runtime hand their tables to rocprofiler-register, and so to rocprofiler-sdk,
// before they load any tool of our kind. Taking them here puts the agent below the SDK, where it
// sees the signals that the SDK puts in packets and copies.
int rocprofiler_register_library_api_table(const char* name, void* import, uint32_t version,
                                           void** tables, uint64_t count, void* id) {
  constexpr int kNoTools = 1;
  static constinit NextSymbol symbol("rocprofiler_register_library_api_table");
  auto* next =
      symbol.For<decltype(rocprofiler_register_library_api_table)>(__builtin_return_address(0));
  if (name != nullptr && std::string_view(name) == "hsa" && count == 1) {
    Attach(static_cast<TableHeader*>(tables[0]));
  }
  return next != nullptr ? next(name, import, version, tables, count, id) : kNoTools;
}

// For a last hsa_shut_down that the agent did not know to be the last.
void OnUnload() { Detach(); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace rocprofd::agent

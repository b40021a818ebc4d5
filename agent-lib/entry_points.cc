// How the loader, the HSA runtime, fork() and exit() reach the agent. Until the runtime calls
// OnLoad, the library has no thread, no descriptor and no handler.

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <new>
#include <string_view>

#include "agent-lib/agent.h"
#include "agent-lib/core/guarded.h"
#include "agent-lib/libraries/next_symbol.h"
#include "agent-lib/libraries/redirections.h"

// Not every C library has it.
#pragma weak on_exit

namespace rocprofd::agent {
namespace {

// A forked child inherits this pointer, unlike g_process.agent, and so can close the socket.
constinit Agent* g_last_agent = nullptr;

// The child's copy of the agent may have been caught holding any lock, so it is leaked.
void InForkedChild() {
  ResumeReportsAfterFork();
  if (g_process.agent != nullptr)
    new (&g_process) ProcessState;  // A sandbox ignored our madvise().
  g_thread.thread_id = 0;
  if (g_last_agent != nullptr) g_last_agent->CloseSocketInForkedChild();
}

// Returns null in the child of a vfork(), which shares our memory.
Agent* AgentOfThisProcess() {
  return g_process.agent != nullptr && g_process.agent->pid() == getpid() ? g_process.agent
                                                                          : nullptr;
}

// Programs often exit without hsa_shut_down, so OnUnload cannot be counted on.
[[gnu::destructor]] void AtExit() {
  if (Agent* agent = AgentOfThisProcess()) Guarded([&] { agent->OnExit(); });
}

// Only a process's parent is sure to learn how it ended.
void PublishExitStatus(int status, void*) {
  if (SharedRegion* region = g_region.load(); region != nullptr && AgentOfThisProcess()) {
    region->header().exit_status_plus_one = static_cast<uint8_t>(status) + 1;
  }
}

void Detach() {
  if (Agent* agent = AgentOfThisProcess()) Guarded([&] { agent->OnUnload(); });
}

// A runtime that has loaded us as a tool also says when it really ends. Otherwise we are preloaded,
// and count rightly.
constinit std::atomic<bool> g_awaits_unload = false;

void CheckThatRuntimeEnded() {
  Agent* agent = AgentOfThisProcess();
  if (agent != nullptr && g_awaits_unload) Guarded([&] { agent->OnRuntimeStillRunning(); });
}

void TellOfGpuFault(const abi::GpuFault& fault) {
  if (Agent* agent = AgentOfThisProcess()) agent->OnGpuFault(fault);
}

void Attach(TableHeader* tables) {
  Guarded([&] {
    [[maybe_unused]] static const int registered =
        pthread_atfork(PauseReportsForFork, ResumeReportsAfterFork, InForkedChild);
    [[maybe_unused]] static const int told = on_exit ? on_exit(PublishExitStatus, nullptr) : 0;
    if (g_process.agent == nullptr) {
      WipeProcessStateInChildren();
      g_thread.thread_id = 0;  // It may be that of a parent which ran no handlers.
      g_process.agent = g_last_agent = new Agent;
    }
    Dl_info runtime;  // The root table is a global of the runtime.
    g_process.agent->OnLoad(tables, dladdr(tables, &runtime) != 0 ? runtime.dli_fname : "",
                            {Detach, CheckThatRuntimeEnded, TellOfGpuFault});
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// From ROCm 5.3, this makes the runtime take a preloaded library as a tool, even if the application
// has overwritten HSA_TOOLS_LIB. Lower numbers load first, and so sit nearer the hardware.
extern const uint32_t HSA_AMD_TOOL_PRIORITY = 10;

// It always returns true, since ROCm 5.2 goes on to use the handle of a tool that declined.
bool OnLoad(TableHeader* tables, uint64_t, uint64_t, const char* const*) {
  g_awaits_unload = true;
  Attach(tables);
  return true;
}

// The runtime calls this as it really ends, which covers a last hsa_shut_down that the agent did
// not know to be the last.
void OnUnload() {
  g_awaits_unload = false;
  Detach();
}

// AMD's builds of the runtime hand their tables to rocprofiler-register, and so to rocprofiler-sdk,
// before they load any tool of our kind. Taking them here puts the agent below the SDK, where it
// sees the signals that the SDK puts in packets and copies.
int rocprofiler_register_library_api_table(const char* name, void* import, uint32_t version,
                                           void** tables, uint64_t count, void* id) {
  constexpr int kNoTools = 1;
  auto* next = reinterpret_cast<decltype(&rocprofiler_register_library_api_table)>(
      NextSymbol("rocprofiler_register_library_api_table", __builtin_return_address(0)));
  if (name != nullptr && std::string_view(name) == "hsa" && count == 1) {
    Attach(static_cast<TableHeader*>(tables[0]));
  }
  return next != nullptr ? next(name, import, version, tables, count, id) : kNoTools;
}

// NOLINTBEGIN(bugprone-reserved-identifier): these are the names that their callers look for.

// The start-up code of every library and program calls this if it exists, for gprof's sake. That is
// after the loader has bound the library, and before its constructors. Unlike a wrapper of
// dlopen(), it leaves the loader's search by the caller's rpath alone.
#ifdef ROCPROFD_START_SANITIZER
// In a program that was built without the sanitizer, this call comes before its runtime has
// started.
void ROCPROFD_START_SANITIZER();
__attribute__((disable_sanitizer_instrumentation)) void __gmon_start__() {
  const int error = errno;
  ROCPROFD_START_SANITIZER();
#else
void __gmon_start__() {
  const int error = errno;
#endif
  RedirectNewLibraries();
  errno = error;
}

#ifndef ROCPROFD_START_SANITIZER
// AddressSanitizer refuses to start behind a preloaded library, lest that hide its malloc(). The
// agent exports nothing that the sanitizer intercepts.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }
#endif

// NOLINTEND(bugprone-reserved-identifier)

// Programs find HIP's file by asking where one of its functions lies.
int dladdr(const void* address, Dl_info* info) noexcept {
  // dlsym() would clear the error that the caller may be about to ask dlerror() for.
  static constinit std::atomic<decltype(&dladdr)> next = nullptr;
  if (next == nullptr) next = reinterpret_cast<decltype(&dladdr)>(FindAfterAgent("dladdr"));
  const Redirection* redirection = RedirectionAt(address);
  if (redirection == nullptr) return next.load()(address, info);
  if (next.load()(reinterpret_cast<void*>(redirection->original), info) == 0) return 0;
  info->dli_sname = redirection->function->symbol;
  info->dli_saddr = const_cast<void*>(address);
  return 1;
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace rocprofd::agent

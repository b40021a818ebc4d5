// Stands in for rocprofiler-sdk, as a tool in HSA_TOOLS_LIB or behind rocprofiler-register.
//
//   STAND_IN_SDK_QUEUES    "legacy" or "inline"
//   STAND_IN_SDK_STATE     "idle" or "tracing"
//   STAND_IN_SDK_RECORDS   a file for lines of "dispatch START END" and "copy START END"

#include "tests/programs/stand_ins/sdk.h"

#include <fcntl.h>

#include <chrono>
#include <cinttypes>
#include <string>
#include <thread>

#include "tests/programs/stand_ins/register.h"

namespace rocprofd::stand_in::sdk {
namespace {

int g_records = -1;
std::atomic<int> g_unrecorded = 0;

void Record(const char* kind, uint64_t start, uint64_t end) {
  dprintf(g_records, "%s %" PRIu64 " %" PRIu64 "\n", kind, start, end);
  --g_unrecorded;
}

// A program may learn that its work has ended before we do.
void AwaitRecords() {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (g_unrecorded > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

// HIP 7.2 frees a graph's last command on the runtime's handler thread, and crashes if exit() has
// taken HIP apart by then. Intercept queues delay that thread enough to make it likely. The second
// turn is for a handler that became due during the first.
void AtExit() {
  AwaitRecords();
  for (int turn = 0; turn < 2; ++turn) {
    ++g_unrecorded;
    const auto arrive = [](void*) { --g_unrecorded; };
    if (g_next.amd[kOnHandlerThread](arrive, nullptr) != HSA_STATUS_SUCCESS) arrive(nullptr);
    AwaitRecords();
  }
}

hsa_status_t ShutDown() {
  AwaitRecords();
  return g_next.core.hsa_shut_down_fn();
}

void Attach(HsaApiTable& root) {
  g_next.CopyFrom(root);
  g_tracing = Setting("STAND_IN_SDK_STATE") == "tracing";
  g_records = open(std::string(Setting("STAND_IN_SDK_RECORDS")).c_str(),
                   O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
  Must(g_records >= 0 ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_INVALID_FILE);
  (Setting("STAND_IN_SDK_QUEUES") == "legacy" ? HookLegacyQueues : HookInlineQueues)(root);
  HookCopies(root);
  root.core_->hsa_shut_down_fn = ShutDown;
  atexit(AtExit);
}

}  // namespace

void WorkBegins() { ++g_unrecorded; }

void RecordDispatch(hsa_agent_t gpu, hsa_signal_t signal) {
  hsa_amd_profiling_dispatch_time_t time;
  Must(g_next.amd[kDispatchTime](gpu, signal, &time));
  Record("dispatch", time.start, time.end);
}

void RecordCopy(hsa_signal_t signal) {
  hsa_amd_profiling_async_copy_time_t time;
  Must(g_next.amd[kCopyTime](signal, &time));
  Record("copy", time.start, time.end);
}

extern "C" bool OnLoad(HsaApiTable* root, uint64_t, uint64_t, const char* const*) {
  Attach(*root);
  return true;
}

// For a program to call while none of its threads submits, as torch.profiler starts and stops.
extern "C" void rocprofiler_stand_in_trace(bool on) {
  AwaitRecords();
  CatchUpWithQueues();
  g_tracing = on;
}

}  // namespace rocprofd::stand_in::sdk

int rocprofiler_set_api_table(const char* library, uint64_t, uint64_t, void** tables, uint64_t) {
  if (library != std::string_view("hsa")) return 1;
  rocprofd::stand_in::sdk::Attach(*static_cast<HsaApiTable*>(tables[0]));
  return 0;
}

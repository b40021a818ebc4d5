#include "counting/node_runtime.h"

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/sources/lease/hsa_resources.h"

namespace rocprofd::counting {

std::string StartNodeRuntime() {
  using agent::g_next;
  // Every GPU must be visible, and no tool is to take this process for a job.
  for (const char* name : {"ROCR_VISIBLE_DEVICES", "HSA_TOOLS_LIB", "ROCP_TOOL_LIBRARIES",
                           "HSA_ALLOCATE_QUEUE_DEV_MEM"}) {
    unsetenv(name);
  }
  // ROCm's own installation is likely to be newer than the distribution's.
  void* runtime = dlopen("/opt/rocm/lib/libhsa-runtime64.so.1", RTLD_NOW);
  if (runtime == nullptr) runtime = dlopen("libhsa-runtime64.so.1", RTLD_NOW);
  if (runtime == nullptr) throw std::runtime_error(dlerror());
  for (const abi::Function& function : abi::kFunctions) {
    if (function.kind() != ROCPROFD_KIND_HSA_CALL) continue;
    g_next[function.id] = dlsym(runtime, std::string(function.name).c_str());
  }
  Dl_info library;
  if (dladdr(g_next[abi::id::hsa_init], &library) == 0) {
    throw std::runtime_error("libhsa-runtime64.so.1 lacks hsa_init");
  }
  agent::CheckHsa(NEXT(hsa_init)(), "start the HSA runtime");
  return library.dli_fname;
}

}  // namespace rocprofd::counting

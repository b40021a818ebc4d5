#include "counting/node_runtime.h"

#include <dlfcn.h>

#include <stdexcept>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/open_node_runtime.h"
#include "agent-lib/sources/lease/hsa_resources.h"

namespace rocprofd::counting {

std::string StartNodeRuntime() {
  using agent::g_next;
  void* runtime = agent::OpenNodeRuntime();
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

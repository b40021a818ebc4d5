// Loads the node's own HSA runtime into a child of the daemon: rocprofd-counters or
// rocprofd-cleanup. The agent itself never calls this, since it changes the environment.
#pragma once

#include <dlfcn.h>

#include <cstdlib>
#include <stdexcept>
#include <string>

namespace rocprofd::agent {

inline constexpr char kHsaRuntimeLibrary[] = "libhsa-runtime64.so.1";

// Returns the library's handle for dlsym(), without calling hsa_init. Throws std::runtime_error.
inline void* OpenNodeRuntime() {
  // Every GPU must be visible, and no tool is to take this process for a job.
  for (const char* name : {"ROCR_VISIBLE_DEVICES", "HSA_TOOLS_LIB", "ROCP_TOOL_LIBRARIES",
                           "HSA_ALLOCATE_QUEUE_DEV_MEM"}) {
    unsetenv(name);
  }
  // ROCm's own installation is likely to be newer than the distribution's.
  void* runtime = dlopen((std::string("/opt/rocm/lib/") + kHsaRuntimeLibrary).c_str(), RTLD_NOW);
  if (runtime == nullptr) runtime = dlopen(kHsaRuntimeLibrary, RTLD_NOW);
  if (runtime == nullptr) throw std::runtime_error(dlerror());
  return runtime;
}

}  // namespace rocprofd::agent

#pragma once

#include <dlfcn.h>

#include <initializer_list>

namespace rocprofd::agent {

// It drives the sampling and trace hardware without asking the daemon for a lease.
inline bool IsRocprofilerSdkLoaded() {
  for (const char* name : {"librocprofiler-sdk.so.0", "librocprofiler-sdk.so.1"}) {
    if (void* library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD)) {
      dlclose(library);
      return true;
    }
  }
  return false;
}

}  // namespace rocprofd::agent

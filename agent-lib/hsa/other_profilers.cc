#include "agent-lib/hsa/other_profilers.h"

#include <link.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace rocprofd::agent {
namespace {

// This avoids dlopen(), whose lock may be held by a constructor that waits for us.
bool IsRocprofv3Loaded() {
  const auto is_its_tool = [](dl_phdr_info* library, size_t, void*) -> int {
    return std::strstr(library->dlpi_name, "librocprofiler-sdk-tool.so") != nullptr;
  };
  return dl_iterate_phdr(is_its_tool, nullptr) != 0;
}

// rocprofv3 passes its flags to its tool in variables.
bool Rocprofv3Has(const char* variable) {
  constexpr const char* kOff[] = {"", "0", "off", "false", "no", "n", "f", "none"};
  const char* value = std::getenv(variable);
  return value != nullptr &&
         std::ranges::none_of(kOff, [&](const char* off) { return strcasecmp(value, off) == 0; }) &&
         IsRocprofv3Loaded();
}

}  // namespace

// The driver itself refuses a second sampler in a process, whichever tool that is. A thread trace
// and counters select shader engines, as sampling does.
const char* OtherProfilers::WhoIsKnownToDrive() {
  if (Rocprofv3Has("ROCPROF_PC_SAMPLING_METHOD")) return "rocprofv3 samples PCs in it";
  if (Rocprofv3Has("ROCPROF_ADVANCED_THREAD_TRACE")) return "rocprofv3 takes a thread trace in it";
  if (Rocprofv3Has("ROCPROF_COUNTER_COLLECTION")) return "rocprofv3 collects counters in it";
  return nullptr;
}

const char* OtherProfilers::WhoDrives() const {
  if (const char* who = WhoIsKnownToDrive()) return who;
  return has_seen_commands_ ? "another profiler collects counters or a thread trace in it"
                            : nullptr;
}

}  // namespace rocprofd::agent

// Reads definitions of counters in the YAML of rocprofiler-sdk: ROCm's own file, or a user's. Pure
// functions, for any thread.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "rocprofd/v1/counters.pb.h"

namespace rocprofd::counters {

inline constexpr size_t kMaxDefinitionsFileBytes = 8 << 20;

// Takes both forms of the file: the map of ROCm 6 and the list of ROCm 7. Each definition names its
// `architectures`, and one that is for none of kArchitectures is left out. Errors are
// InvalidArgument.
absl::StatusOr<std::vector<v1::CounterDefinition>> ParseDefinitions(const std::string& yaml);

// Returns the path of ROCm's file, which is in $ROCPROFILER_METRICS_PATH or else under $ROCM_PATH,
// /opt/rocm or /usr. Returns "" if there is none.
std::string FindRocmDefinitions();

}  // namespace rocprofd::counters

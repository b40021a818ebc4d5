// Turns the flags of thread trace into a session's configuration.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::cli {

// Thread trace as the command line gives it.
struct ThreadTraceOptions {
  bool wanted = false;  // Any flag of thread trace sets this.
  std::string mode;
  std::optional<uint32_t> target_cu;
  std::optional<uint64_t> shader_engine_mask;
  std::optional<uint64_t> buffer_bytes;
  std::optional<uint32_t> simd_select;
  std::vector<std::string> counters;
  uint32_t counter_period = 0;
  std::optional<uint32_t> activity_period;
  bool serialize_all = false;
  std::optional<uint64_t> serialize_timeout_ns;
  uint64_t max_traces = 0;
};

// Errors are INVALID_ARGUMENT. The daemon checks the ranges, which depend on the GPU.
absl::Status AddThreadTrace(const ThreadTraceOptions& options, v1::Trace& trace);

}  // namespace rocprofd::cli

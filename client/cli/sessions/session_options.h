// Turns the flags that describe a session into its configuration.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "client/cli/sessions/counting_options.h"
#include "client/cli/sessions/sampling_options.h"
#include "client/cli/sessions/thread_trace_options.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::cli {

// A session as the command line gives it.
struct SessionOptions {
  std::vector<uint32_t> pids;
  std::vector<std::string> gpus;
  std::string name_regex;
  std::string job;
  std::string pod;

  // The trace switches that were given, such as "hsa" for --hsa-trace, and whether on or off.
  std::map<std::string, bool> switches;
  std::vector<std::string> operations;
  std::vector<std::string> excluded_operations;
  bool arguments = false;
  std::string kernel_include_regex;
  std::string kernel_exclude_regex;
  std::vector<std::string> kernel_iterations;
  SamplingOptions sampling;
  ThreadTraceOptions thread_trace;
  CountingOptions counting;
  bool wait_for_lease = false;

  std::optional<uint64_t> buffer_bytes;
  std::optional<uint64_t> watermark_bytes;
  std::string policy;
  std::vector<std::string> buffers;

  std::optional<uint64_t> delay_ns;
  std::optional<uint64_t> start_unix_ns;
  std::optional<uint64_t> duration_ns;
};

struct TraceSwitch {
  std::string name;
  std::string short_flag;  // The short flag with its comma, such as "-r,", or empty.
  std::string help;
};
// Returns a switch for each kind of record and each traced library, and then for each preset.
std::vector<TraceSwitch> TraceSwitches();

// Errors are INVALID_ARGUMENT. The daemon checks the rest.
absl::StatusOr<v1::Selector> ToSelector(const SessionOptions& options);
absl::StatusOr<v1::SessionConfig> ToConfig(const SessionOptions& options);

}  // namespace rocprofd::cli

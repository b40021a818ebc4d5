// Turns the flags of hardware counters into a session's configuration.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::cli {

// Counting as the command line gives it.
struct CountingOptions {
  bool wanted() const { return roofline || !names.empty() || !groups.empty(); }

  // Each entry of `names` and `groups` is a list of names, or one NAME=FORMULA.
  std::vector<std::string> names;
  std::vector<std::string> groups;
  bool roofline = false;
  std::string definitions_file;
  std::string mode;
  std::optional<uint32_t> turn_length;
  std::optional<uint64_t> interval_ns;
  std::optional<uint64_t> serialize_timeout_ns;
  uint64_t max_dispatches = 0;
};

// Errors are INVALID_ARGUMENT. The daemon checks the names, which depend on the GPU.
absl::Status AddCounting(const CountingOptions& options, v1::Trace& trace);

}  // namespace rocprofd::cli

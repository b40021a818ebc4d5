// Turns the flags of PC sampling into a session's configuration.
#pragma once

#include <string>

#include "base/status.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::cli {

// PC sampling as the command line gives it.
struct SamplingOptions {
  bool enabled = false;
  std::string method;
  std::string unit;
  std::string interval;

  bool wanted() const { return enabled || !(method + unit + interval).empty(); }
};

// Errors are INVALID_ARGUMENT.
absl::Status AddSampling(const SamplingOptions& options, v1::Trace& trace);

}  // namespace rocprofd::cli

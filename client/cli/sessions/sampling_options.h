#pragma once

#include <optional>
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

// "host_trap every 1000 us"
std::string DescribeSampling(const v1::PcSampling& setting);

// Says on standard error which method the daemon chose, if the session samples.
void SaySamplingMethod(const v1::Session& session);

}  // namespace rocprofd::cli

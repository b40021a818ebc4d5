// What a session's config says of PC sampling, for any thread.
#pragma once

#include <string>

#include "base/status.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

using SamplingMethod = v1::PcSampling::Method;

// Checks what a config says of PC sampling, and adds the kinds that it needs. An interval or a unit
// without a method chooses the one that has that unit.
absl::Status NormalizePcSampling(v1::Trace& trace);

// Whether the agent takes the samples. Otherwise the daemon reads registers.
inline bool IsKfdMethod(SamplingMethod method) {
  return method == v1::PcSampling::METHOD_HOST_TRAP || method == v1::PcSampling::METHOD_STOCHASTIC;
}

// Whether it has no kinds but samples, and the dispatches that come with them.
bool AsksOnlyForSamples(const v1::Trace& trace);

// Gives a KFD method its unit, and an interval unless it has one.
void FillInInterval(v1::PcSampling& sampling);

// "host_trap"
std::string NameOf(SamplingMethod method);
// "host_trap every 1000 us"
std::string Describe(const v1::PcSampling& sampling);

}  // namespace rocprofd::daemon

// Checks the configs of clients' sessions, on any thread.
#pragma once

#include <absl/functional/function_ref.h>
#include <fmt/core.h>

#include <utility>

#include "base/status.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// Refuses a config with INVALID_ARGUMENT.
template <typename... Arguments>
absl::Status InvalidConfig(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return absl::InvalidArgumentError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

// Checks a client's config, and fills in its defaults. Errors are INVALID_ARGUMENT. The sources
// have their turn before the kinds are given to the buffers.
absl::Status NormalizeConfig(v1::SessionConfig& config_untrusted,
                             absl::FunctionRef<absl::Status(v1::SessionConfig&)> normalize_sources);

// How long after `now` a session is to begin.
uint64_t LeadNs(const v1::SessionConfig& config, const v1::ClockPair& now);

// What a normalized trace asks of an agent.
abi::Probes ProbesOf(const v1::Trace& trace);

// Whether the trace chooses among kernels, by name or by iteration.
bool HasKernelFilter(const v1::Trace& trace);

// Returns the kinds whose absence is no gap where the runtime or the driver does not report them.
abi::KindSet OptionalKindsOf(const v1::Trace& trace);

// Returns the kinds that one buffer of a normalized config takes.
abi::KindSet KindsOf(const v1::BufferConfig& buffer);

}  // namespace rocprofd::daemon

// Checks the configs of clients' sessions, on any thread.
#pragma once

#include <absl/functional/function_ref.h>

#include "base/status.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// Checks a client's config, and fills in its defaults. Errors are INVALID_ARGUMENT. The sources
// have their turn before the kinds are given to the buffers.
absl::Status NormalizeConfig(v1::SessionConfig& config_untrusted,
                             absl::FunctionRef<absl::Status(v1::SessionConfig&)> normalize_sources);

// How long after `now` a session is to begin.
uint64_t LeadNs(const v1::SessionConfig& config, const v1::ClockPair& now);

// What a normalized trace asks of an agent.
abi::Probes ProbesOf(const v1::Trace& trace);

// The kinds that one buffer of a normalized config takes.
abi::KindSet OptionalKindsOf(const v1::Trace& trace);
abi::KindSet KindsOf(const v1::BufferConfig& buffer);

}  // namespace rocprofd::daemon

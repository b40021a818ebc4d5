#pragma once

#include "base/status.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// Checks a client's config, and fills in its defaults. Errors are INVALID_ARGUMENT.
absl::Status Normalize(v1::SessionConfig& config_untrusted);

// What a normalized trace asks of an agent.
abi::Probes ProbesOf(const v1::Trace& trace);

// The kinds that one buffer of a normalized config takes.
abi::KindSet KindsOf(const v1::BufferConfig& buffer);

}  // namespace rocprofd::daemon

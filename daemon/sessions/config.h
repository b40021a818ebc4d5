#pragma once

#include <memory>
#include <string>

#include "base/status.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/v1/session.pb.h"

namespace re2 {
class RE2;
}

namespace rocprofd::daemon {

// Checks a client's config, and fills in its defaults. Errors are INVALID_ARGUMENT.
absl::Status Normalize(v1::SessionConfig& config_untrusted);

// What a normalized trace asks of an agent.
abi::Probes ProbesOf(const v1::Trace& trace);

// The kinds that one buffer of a normalized config takes.
abi::KindSet KindsOf(const v1::BufferConfig& buffer);

// Null for an empty pattern. `what` names it in an error.
using Regex = std::shared_ptr<const re2::RE2>;
absl::StatusOr<Regex> CompileRegex(const std::string& pattern, std::string_view what);
bool Finds(const Regex& regex, std::string_view text);

}  // namespace rocprofd::daemon

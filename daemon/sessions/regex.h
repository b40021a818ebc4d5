// Users' regular expressions. RE2 matches in time that is linear in the text, but compiling and
// matching can still take seconds, so both are for any thread but the event loop's.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"
#include "base/units.h"

namespace re2 {
class RE2;
}

namespace rocprofd::daemon {

using Regex = std::shared_ptr<const re2::RE2>;

// What one expression may take of memory, compiled and while it matches.
inline constexpr uint64_t kMaxRegexBytes = 2 * kMB;

// Returns null for an empty pattern. `what` names it in an error.
absl::StatusOr<Regex> CompileRegex(const std::string& pattern, std::string_view what);
bool Finds(const Regex& regex, std::string_view text);

}  // namespace rocprofd::daemon

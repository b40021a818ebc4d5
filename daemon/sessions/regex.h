// Users' regular expressions. RE2 matches in linear time, whatever they are.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/status.h"

namespace re2 {
class RE2;
}

namespace rocprofd::daemon {

using Regex = std::shared_ptr<const re2::RE2>;

// Null for an empty pattern. `what` names it in an error.
absl::StatusOr<Regex> CompileRegex(const std::string& pattern, std::string_view what);
bool Finds(const Regex& regex, std::string_view text);

}  // namespace rocprofd::daemon

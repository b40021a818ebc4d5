#include "daemon/sessions/regex.h"

#include <fmt/core.h>
#include <re2/re2.h>

namespace rocprofd::daemon {

absl::StatusOr<Regex> CompileRegex(const std::string& pattern, std::string_view what) {
  if (pattern.empty()) return nullptr;
  re2::RE2::Options options(re2::RE2::Quiet);
  options.set_max_mem(kMaxRegexBytes);
  auto regex = std::make_shared<const re2::RE2>(pattern, options);
  if (regex->ok()) return regex;
  if (regex->error_code() == re2::RE2::ErrorPatternTooLarge) {
    return absl::InvalidArgumentError(
        fmt::format("the {} '{:.200}' would take over {} when compiled; use fewer repetitions",
                    what, pattern, FormatSize(kMaxRegexBytes)));
  }
  return absl::InvalidArgumentError(
      fmt::format("the {} '{}' is not valid RE2: {}", what, pattern, regex->error()));
}

bool Finds(const Regex& regex, std::string_view text) {
  return re2::RE2::PartialMatch({text.data(), text.size()}, *regex);
}

}  // namespace rocprofd::daemon

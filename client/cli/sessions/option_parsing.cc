#include "client/cli/sessions/option_parsing.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>

namespace rocprofd::cli {

absl::StatusOr<uint64_t> ParseNumber(std::string_view text) {
  uint64_t number = 0;
  const absl::string_view digits = absl::StripAsciiWhitespace(ToAbsl(text));
  if (absl::StartsWithIgnoreCase(digits, "0x") ? absl::SimpleHexAtoi(digits, &number)
                                               : absl::SimpleAtoi(digits, &number)) {
    return number;
  }
  return absl::InvalidArgumentError(fmt::format("'{}' is not a number such as 3 or 0xF", text));
}

std::string TrimmedLower(absl::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
}

std::string EnumName(std::string_view word, const std::string& prefix) {
  std::string name = absl::AsciiStrToUpper(absl::StripAsciiWhitespace(ToAbsl(word)));
  std::ranges::replace(name, '-', '_');
  return prefix + name;
}

void AddKind(v1::Kind kind, v1::Trace& trace) {
  if (std::ranges::count(trace.kinds(), kind) == 0) trace.add_kinds(kind);
}

}  // namespace rocprofd::cli

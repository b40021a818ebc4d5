#include "client/connection/host_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace rocprofd::client {
namespace {

using Names = std::vector<std::string>;

constexpr size_t kMaxDigits = 9;

absl::Status Invalid(absl::string_view entry, std::string_view fault) {
  return absl::InvalidArgumentError(
      fmt::format("'{}' {}", Printable(std::string(entry.substr(0, 80))), fault));
}

absl::Status TooMany() {
  return absl::InvalidArgumentError(fmt::format("a list may name at most {} hosts", kMaxHosts));
}

bool ParseDigits(absl::string_view digits, uint32_t& number) {
  return digits.size() <= kMaxDigits && std::ranges::all_of(digits, absl::ascii_isdigit) &&
         absl::SimpleAtoi(digits, &number);
}

// "08-10,15"
absl::StatusOr<Names> ExpandRanges(absl::string_view ranges, absl::string_view entry) {
  Names numbers;
  for (const absl::string_view range : absl::StrSplit(ranges, ',')) {
    const size_t dash = range.find('-');
    const absl::string_view from = absl::StripAsciiWhitespace(range.substr(0, dash));
    const absl::string_view to =
        dash == range.npos ? from : absl::StripAsciiWhitespace(range.substr(dash + 1));
    uint32_t first = 0, last = 0;
    if (!ParseDigits(from, first) || !ParseDigits(to, last) || last < first)
      return Invalid(entry, "has a bad range; give rising numbers, as in n[01-16,20]");
    if (numbers.size() + (last - first) >= kMaxHosts) return TooMany();
    for (uint32_t number = first; number <= last; ++number)
      numbers.push_back(fmt::format("{:0{}}", number, from.size()));
  }
  return numbers;
}

absl::StatusOr<Names> Expand(absl::string_view entry) {
  Names names = {""};
  for (absl::string_view rest = entry; !rest.empty();) {
    size_t length = std::min(rest.find_first_of("[]"), rest.size());
    Names endings;
    if (length == 0) {
      const size_t close = rest.find_first_of("[]", 1);
      if (rest[0] != '[' || close == rest.npos || rest[close] != ']')
        return Invalid(entry, "has an unmatched bracket");
      length = close + 1;
      if (const absl::string_view inside = rest.substr(1, close - 1);
          inside.find(':') == rest.npos) {
        ASSIGN_OR_RETURN(endings, ExpandRanges(inside, entry));
      }
    }
    if (endings.empty()) endings.emplace_back(rest.substr(0, length));
    rest.remove_prefix(length);
    if (names.size() * endings.size() > kMaxHosts) return TooMany();
    Names longer;
    for (const std::string& name : names) {
      for (const std::string& ending : endings) {
        if (name.size() + ending.size() > kMaxHostBytes)
          return Invalid(entry, fmt::format("is longer than {} bytes", kMaxHostBytes));
        longer.push_back(name + ending);
      }
    }
    names = std::move(longer);
  }
  return names;
}

absl::string_view WithoutComment(absl::string_view line) {
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '#' && (at == 0 || absl::ascii_isspace(line[at - 1])))
      return line.substr(0, at);
  }
  return line;
}

// Removes all up to the first comma outside brackets.
absl::string_view TakeEntry(absl::string_view& line) {
  size_t end = 0;
  for (bool in_brackets = false; end < line.size() && (in_brackets || line[end] != ','); ++end) {
    if (line[end] == '[' || line[end] == ']') in_brackets = line[end] == '[';
  }
  const absl::string_view entry = line.substr(0, end);
  line.remove_prefix(std::min(end + 1, line.size()));
  return absl::StripAsciiWhitespace(entry);
}

}  // namespace

absl::StatusOr<Names> ParseHostList(std::string_view text) {
  if (text.size() > kMaxHostListBytes)
    return absl::InvalidArgumentError("a list of hosts may have at most 1 MB");
  if (text.find('\0') != text.npos)
    return absl::InvalidArgumentError("the list of hosts has NUL bytes; save it as UTF-8");
  Names hosts;
  std::set<std::string> seen;
  size_t mentions = 0;
  for (absl::string_view line :
       absl::StrSplit(absl::StripPrefix(ToAbsl(text), "\xEF\xBB\xBF"), absl::ByAnyChar("\r\n"))) {
    for (line = WithoutComment(line); !line.empty();) {
      const absl::string_view entry = TakeEntry(line);
      if (entry.empty()) continue;
      ASSIGN_OR_RETURN(Names names, Expand(entry));
      mentions += names.size();
      for (std::string& name : names) {
        if (seen.insert(name).second) hosts.push_back(std::move(name));
      }
      if (hosts.size() > kMaxHosts || mentions > kMaxHostMentions) return TooMany();
    }
  }
  return hosts;
}

}  // namespace rocprofd::client

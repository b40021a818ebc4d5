#include "client/analysis/name_parts.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

namespace rocprofd::analysis {
namespace {

std::string_view WithoutParameters(std::string_view name) {
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (size_t i = name.size() - 1; i > 0; --i) {
    depth += (name[i] == ')') - (name[i] == '(');
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

}  // namespace

std::string WithoutSignature(std::string_view name) {
  constexpr std::string_view kVoid = "void ";
  if (name.starts_with(kVoid)) name.remove_prefix(kVoid.size());
  return absl::StrReplaceAll(std::string(WithoutParameters(name)),
                             {{"(anonymous namespace)::", ""}});
}

std::string StemOf(std::string_view name) {
  std::string stem;
  int depth = 0;
  for (const char c : WithoutSignature(name)) {
    depth += c == '<';
    if (depth == 0) stem += c;
    depth -= c == '>' && depth > 0;
  }
  // A kernel that returns a computed type, such as enable_if's, has that before its name.
  return name.ends_with(')') ? stem.substr(stem.rfind(' ') + 1) : stem;
}

std::string WithoutNumbers(std::string_view text) {
  std::string pattern;
  for (const char c : text) {
    if (!absl::ascii_isdigit(c)) {
      pattern += c;
    } else if (!pattern.ends_with('#')) {
      pattern += '#';
    }
  }
  return pattern;
}

}  // namespace rocprofd::analysis

#include "agent-lib/core/code/code_object_uri.h"

#include <charconv>

namespace rocprofd::agent {
namespace {

constexpr std::string_view kFileScheme = "file://";
constexpr std::string_view kMemoryScheme = "memory://";

// Returns the value that follows `key` in "#offset=0x1000&size=512".
std::optional<uint64_t> NumberAfter(std::string_view fragment, std::string_view key) {
  const size_t found = fragment.find(key);
  if (found == std::string_view::npos) return std::nullopt;
  std::string_view text = fragment.substr(found + key.size());
  const bool is_hexadecimal = text.starts_with("0x");
  text.remove_prefix(is_hexadecimal ? 2 : 0);
  uint64_t number = 0;
  std::from_chars(text.begin(), text.end(), number, is_hexadecimal ? 16 : 10);
  return number;
}

std::string PercentDecoded(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    uint8_t byte = text.front();
    const size_t length = byte == '%' && text.size() >= 3 ? 3 : 1;
    std::from_chars(text.begin() + 1, text.begin() + length, byte, 16);
    plain += static_cast<char>(byte);
    text.remove_prefix(length);
  }
  return plain;
}

}  // namespace

CodeObjectUri CodeObjectUri::Parse(std::string_view uri) {
  const std::string_view place = uri.substr(0, uri.find('#')), fragment = uri.substr(place.size());
  CodeObjectUri parsed;
  parsed.offset = NumberAfter(fragment, "offset=").value_or(0);
  parsed.size = NumberAfter(fragment, "size=");
  if (place.starts_with(kMemoryScheme)) {
    parsed.scheme = Scheme::kMemory;
  } else if (place.starts_with(kFileScheme)) {
    parsed.scheme = Scheme::kFile;
    parsed.path = PercentDecoded(place.substr(kFileScheme.size()));
  }
  return parsed;
}

}  // namespace rocprofd::agent

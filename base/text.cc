#include "base/text.h"

#include <fmt/core.h>
#include <google/protobuf/stubs/common.h>

namespace rocprofd {

std::string ValidUtf8(std::string_view bytes) {
  std::string scratch(bytes.size(), '\0');
  const char* valid = google::protobuf::internal::UTF8CoerceToStructurallyValid(
      {bytes.data(), bytes.size()}, scratch.data(), '?');
  return {valid, bytes.size()};
}

std::string Printable(std::string_view bytes) {
  const std::string text = ValidUtf8(bytes);
  std::string printable;
  for (size_t i = 0; i < text.size(); ++i) {
    const unsigned char byte = text[i];
    // U+0080 to U+009F are control characters too, and some terminals obey them.
    if (byte == 0xc2 && static_cast<unsigned char>(text[i + 1]) <= 0x9f) {
      printable += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else if (byte < 0x20 || byte == 0x7f) {
      printable += fmt::format("\\x{:02x}", byte);
    } else {
      printable += text[i];
    }
  }
  return printable;
}

std::string Counted(uint64_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular)
                        : fmt::format("{} {}", count, plural);
}

std::string FormatRuns(std::span<const uint32_t> numbers) {
  constexpr size_t kMaxRuns = 32;
  std::string text;
  for (size_t first = 0, last = 0, runs = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] - numbers[last] <= 1) ++last;
    if (runs++ == kMaxRuns) return text + ", ...";
    text += (text.empty() ? "" : ", ") + std::to_string(numbers[first]);
    if (numbers[first] != numbers[last]) text += "-" + std::to_string(numbers[last]);
  }
  return text;
}

std::string HostAndPort(std::string_view host, uint16_t port) {
  const bool is_ipv6 = host.find(':') != std::string_view::npos;
  return is_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace rocprofd

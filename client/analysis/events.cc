#include "client/analysis/events.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <string>

#include "rocprofd/v1/session.pb.h"

namespace rocprofd::analysis {

void JoinOverlaps(std::vector<TimeSpan>& spans) {
  std::ranges::sort(spans, {}, &TimeSpan::first_ns);
  size_t kept = 0;
  for (const TimeSpan span : spans) {
    if (kept != 0 && span.first_ns <= spans[kept - 1].last_ns) {
      spans[kept - 1].Include(span.last_ns);
    } else {
      spans[kept++] = span;
    }
  }
  spans.resize(kept);
}

std::string_view KindName(unsigned kind) {
  static const auto* const kNames = [] {
    auto* names = new std::array<std::string, abi::kMaxKinds>;
    for (const capture::Schema& schema : capture::AllSchemas()) {
      const std::string& name = v1::Kind_Name(static_cast<v1::Kind>(schema.kind));
      (*names)[schema.kind] = absl::AsciiStrToLower(absl::StripPrefix(name, "KIND_"));
    }
    return names;
  }();
  return kind < kNames->size() ? std::string_view((*kNames)[kind]) : "";
}

}  // namespace rocprofd::analysis

#include "virtual-gpu/counters/counts_rule.h"

#include <charconv>

#include "virtual-gpu/counters/blocks.h"

namespace rocprofd::vgpu {
namespace {

PlantedCount ParseCount(std::string_view text) {
  constexpr char kWrongForm[] = "is not EVENT:N, EVENT:N/wave or EVENT:N+place";
  const size_t colon = text.find(':');
  if (colon == std::string_view::npos) RejectValue(text, kWrongForm);
  PlantedCount count{.event = std::string(text.substr(0, colon))};
  if (!IsCounterEvent(count.event)) {
    RejectValue(count.event, "is not a modelled event; write any other as BLOCK.ID, as in TCC.17");
  }
  const auto [rest, error] = std::from_chars(text.begin() + colon + 1, text.end(), count.value);
  const std::string_view suffix(rest, text.end());
  if (suffix == "/wave") count.spread = PlantedCount::Spread::kPerWave;
  if (suffix == "+place") count.spread = PlantedCount::Spread::kByPlace;
  if (error != std::errc() || (!suffix.empty() && count.spread == PlantedCount::Spread::kEven)) {
    RejectValue(text, kWrongForm);
  }
  return count;
}

}  // namespace

CountsRule CountsRule::Parse(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) RejectValue(text, "is not REGEX=EVENT:N,...");
  CountsRule rule = {NamePattern(text.substr(0, equals))};
  for (size_t start = equals + 1; start <= text.size();) {
    const std::string_view item = text.substr(start, text.find(',', start) - start);
    start += item.size() + 1;
    rule.counts.push_back(ParseCount(item));
  }
  return rule;
}

}  // namespace rocprofd::vgpu

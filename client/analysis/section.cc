#include "client/analysis/section.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.h"

namespace rocprofd::analysis {

void FitNames(const Labels& labels, const TableLimits& limits, Section& section, size_t column) {
  constexpr size_t kGutter = 2;
  constexpr size_t kLeastNameWidth = 32;
  column = std::min(column, section.headings.size() - 1);
  size_t taken = 0;
  for (size_t i = 0; i < section.headings.size(); ++i) {
    size_t widest = section.headings[i].size() - section.headings[i].starts_with('>');
    for (const auto& row : section.rows) widest = std::max(widest, row[i].size());
    if (i != column) taken += widest + kGutter;
  }
  const size_t width = limits.columns == 0
                           ? limits.name_width
                           : std::max(limits.columns, taken + kLeastNameWidth) - taken;
  for (auto& row : section.rows) row[column] = labels.Of(row[column], width);
}

std::string AndMore(size_t count) { return fmt::format("... and {} more.", count); }

std::string FormatPercent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string WholePercent(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string FormatFigure(double value, std::string_view unit) {
  constexpr std::string_view kPrefixes[] = {"", "k", "M", "G", "T", "P", "E"};
  constexpr double kRoundsToThousand = 999.5;
  if (unit == "%") return FormatPercent(value);
  if (unit.empty()) {
    const bool is_whole = std::abs(value) >= kRoundsToThousand || value == std::round(value);
    return is_whole ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
  }
  if (value == 0) return "0";
  size_t prefix = 0;
  for (; std::abs(value) >= kRoundsToThousand && prefix + 1 < std::size(kPrefixes); ++prefix)
    value /= 1000;
  const int decimals = std::abs(value) < 9.995 ? 2 : std::abs(value) < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f} {}{}", value, decimals, kPrefixes[prefix], unit);
}

std::string FormatExtents(std::span<const uint32_t, 3> extents) {
  const size_t count = extents[2] > 1 ? 3 : extents[1] > 1 ? 2 : 1;
  return fmt::to_string(fmt::join(extents.first(count), "x"));
}

std::string SizeOrDash(uint64_t bytes) { return bytes == 0 ? "-" : FormatSize(bytes); }

std::string Spaced(std::string_view identifier) {
  std::string words(identifier);
  std::ranges::replace(words, '_', ' ');
  return words;
}

}  // namespace rocprofd::analysis

#include "base/units.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <cmath>
#include <span>

#include "base/text.h"

namespace rocprofd {
namespace {

struct Unit {
  const char* name;
  double size;
};

// Parsed values stay below this limit, so that adding two cannot overflow.
constexpr double kLargest = 0x1p62;

std::string Normalized(std::string_view text) {
  return absl::AsciiStrToLower(
      absl::StrReplaceAll(absl::StripAsciiWhitespace(ToAbsl(text)), {{" ", ""}, {"µ", "u"}}));
}

absl::Status Invalid(std::string_view text, std::string_view expected) {
  return absl::InvalidArgumentError(fmt::format("'{}' is not {}", Printable(text), expected));
}

// Units are listed from the largest down.
std::string Format(double value, std::span<const Unit> units) {
  for (const Unit& unit : units.first(units.size() - 1)) {
    const double scaled = value / unit.size;
    // The bounds are where rounding adds a digit.
    const int decimals = scaled < 9.995 ? 2 : scaled < 99.95 ? 1 : 0;
    if (scaled >= 0.9995) return fmt::format("{:.{}f} {}", scaled, decimals, unit.name);
  }
  return fmt::format("{:.0f} {}", value, units.back().name);
}

}  // namespace

absl::StatusOr<uint64_t> ParseDuration(std::string_view text) {
  std::string normal =
      absl::StrReplaceAll(Normalized(text), {{"min", "m"}, {"sec", "s"}, {"hr", "h"}});
  // Abseil's largest unit is the hour.
  const bool in_days = normal.ends_with('d') && normal.find_first_of("hms") == std::string::npos;
  if (in_days) normal.back() = 'h';
  absl::Duration duration;
  const bool parsed = absl::ParseDuration(normal, &duration);
  if (in_days) duration *= 24;
  if (!parsed || duration < absl::ZeroDuration() || duration > absl::Nanoseconds(kLargest)) {
    return Invalid(text, "a duration; give a number and a unit, such as 500ms, 10s or 2h");
  }
  return absl::ToInt64Nanoseconds(duration);
}

absl::StatusOr<uint64_t> ParseSize(std::string_view text) {
  constexpr char kExpected[] = "a size; give bytes, or a number and a unit, such as 64KB or 1.5GB";
  const std::string normal = Normalized(text);
  if (uint64_t bytes = 0; normal.starts_with("0x") && absl::SimpleHexAtoi(normal, &bytes)) {
    if (static_cast<double>(bytes) > kLargest) return Invalid(text, kExpected);
    return bytes;
  }
  absl::string_view number = normal;
  if (!absl::ConsumeSuffix(&number, "ib")) absl::ConsumeSuffix(&number, "b");
  double unit = 1;
  for (const Unit& prefix : {Unit{"k", kKB}, {"m", kMB}, {"g", kGB}, {"t", kGB * kKB}}) {
    if (unit == 1 && absl::ConsumeSuffix(&number, prefix.name)) unit = prefix.size;
  }
  double count = 0;
  if (!absl::SimpleAtod(number, &count) || !(count >= 0 && count * unit <= kLargest)) {
    return Invalid(text, kExpected);
  }
  return std::llround(count * unit);
}

absl::StatusOr<uint64_t> ParseTime(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(ToAbsl(text));
  for (const char* format : {absl::RFC3339_full, "%Y-%m-%d %H:%M:%E*S%Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                             "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d %H:%M"}) {
    absl::Time time;
    if (absl::ParseTime(format, trimmed, absl::LocalTimeZone(), &time, nullptr) &&
        time >= absl::UnixEpoch() && time != absl::InfiniteFuture()) {
      return absl::ToUnixNanos(time);
    }
  }
  if (trimmed.size() > 1 && trimmed[0] == '@') {
    if (auto ns = ParseDuration(std::string(trimmed.substr(1)) + "s"); ns.ok()) return ns;
  }
  return Invalid(text, "a time; give one like 2026-12-25T14:00:00Z, or @ and Unix seconds");
}

absl::StatusOr<uint64_t> ParsePastTime(std::string_view text, uint64_t now_unix_ns) {
  const absl::CivilDay today =
      absl::ToCivilDay(absl::FromUnixNanos(now_unix_ns), absl::LocalTimeZone());
  for (const absl::CivilDay day : {today, today - 1}) {
    const absl::StatusOr<uint64_t> time =
        ParseTime(absl::FormatCivilTime(day).append(" ").append(text));
    if (time.ok() && *time <= now_unix_ns) return time;
  }
  const absl::StatusOr<uint64_t> time = ParseTime(text);
  return time.ok()
             ? time
             : Invalid(text,
                       "a time; give one like 14:32, 2026-12-25T14:32:00Z, or @ and Unix seconds");
}

std::string FormatDuration(double ns) {
  static constexpr Unit kUnits[] = {
      {"h", 3600 * kSecond}, {"s", kSecond}, {"ms", kMillisecond}, {"us", kMicrosecond}, {"ns", 1}};
  return Format(ns, kUnits);
}

std::string FormatSize(uint64_t bytes) {
  static constexpr Unit kUnits[] = {{"GB", kGB}, {"MB", kMB}, {"KB", kKB}, {"B", 1}};
  return Format(bytes, kUnits);
}

std::string FormatTime(uint64_t unix_ns) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixNanos(unix_ns), absl::LocalTimeZone());
}

}  // namespace rocprofd

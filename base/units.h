// Durations, sizes and times as people type and read them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace rocprofd {

inline constexpr uint64_t kMicrosecond = 1000;
inline constexpr uint64_t kMillisecond = 1000 * kMicrosecond;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;
inline constexpr uint64_t kDay = 24 * 3600 * kSecond;

inline constexpr uint64_t kKB = 1 << 10;
inline constexpr uint64_t kMB = 1 << 20;
inline constexpr uint64_t kGB = 1 << 30;

// Returns the nanoseconds in "10s", "1.5 ms", "1h30m" or "7d", in any case. Only 0 needs no unit.
absl::StatusOr<uint64_t> ParseDuration(std::string_view text);

// Returns the bytes in "256MB", "1.5 GiB", "64k", "4096" or "0x1000", in any case. MB is 2^20.
absl::StatusOr<uint64_t> ParseSize(std::string_view text);

// Returns Unix nanoseconds for RFC 3339 ("2026-12-25T14:00:00Z") or "@seconds". A time without a
// zone is local.
absl::StatusOr<uint64_t> ParseTime(std::string_view text);
// Takes what ParseTime() does, and also a local time of day such as "14:32", which means the last
// such moment up to `now_unix_ns`.
absl::StatusOr<uint64_t> ParsePastTime(std::string_view text, uint64_t now_unix_ns);

// Both give three significant digits: "41.2 ms", "1.50 GB".
std::string FormatDuration(double ns);
std::string FormatSize(uint64_t bytes);

// Gives the local time, to the second.
std::string FormatTime(uint64_t unix_ns);

}  // namespace rocprofd

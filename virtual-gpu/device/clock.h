// The GPU's counter has another rate and epoch than the system's, so untranslated ticks stand out.
// Every time that the device reports falls on a tick, which makes the translation exact.
#pragma once

#include <cstdint>
#include <ctime>
#include <limits>

namespace rocprofd::vgpu {

inline constexpr uint64_t kNsPerSecond = 1'000'000'000;
inline constexpr uint64_t kTicksPerSecond = 25'000'000;
inline constexpr uint64_t kNsPerTick = kNsPerSecond / kTicksPerSecond;
inline constexpr uint64_t kTicksAtBoot = uint64_t{1} << 44;
inline constexpr uint64_t kNever = std::numeric_limits<uint64_t>::max();

inline uint64_t NowNs(clockid_t clock = CLOCK_BOOTTIME) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * kNsPerSecond + time.tv_nsec;
}

constexpr uint64_t ToTicks(uint64_t ns) { return kTicksAtBoot + ns / kNsPerTick; }
constexpr uint64_t FloorToTick(uint64_t ns) { return ns - ns % kNsPerTick; }
constexpr uint64_t CeilToTick(uint64_t ns) { return FloorToTick(ns + kNsPerTick - 1); }
constexpr uint64_t RoundToTick(uint64_t ns) { return FloorToTick(ns + kNsPerTick / 2); }

}  // namespace rocprofd::vgpu

// The two clocks that an agent may stamp records with. The daemon says which.
#pragma once

#include <cstdint>
#include <ctime>

namespace rocprofd::abi {

inline constexpr uint64_t kNsPerSecond = 1'000'000'000;

enum class Clock : uint32_t {
  kBoottime = 0,
  kTsc = 1,  // It costs half as much, but is sound only if the kernel keeps time with it.
};

inline uint64_t ReadNs(clockid_t clock) {
  timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * kNsPerSecond + now.tv_nsec;
}

inline uint64_t BoottimeNs() { return ReadNs(CLOCK_BOOTTIME); }

inline uint64_t ReadClock([[maybe_unused]] Clock clock) {
#if defined(__x86_64__)
  if (clock == Clock::kTsc) [[likely]] {
    return __builtin_ia32_rdtsc();
  }
#endif
  return BoottimeNs();
}

}  // namespace rocprofd::abi

#include "virtual-gpu/driver/profiler_lock.h"

#include <cerrno>
#include <cstdlib>
#include <string_view>

#include "virtual-gpu/node/environment.h"

namespace rocprofd::vgpu {

int ProfilerLock::Control(uint32_t* words) {
  constexpr uint32_t kCounters = 0, kVersion = 2;
  const char* chosen = getenv(kProfilerIoctlVariable);
  const std::string_view variant = chosen ? chosen : "";
  if (variant == "absent") return EINVAL;
  uint32_t* const fields = words + (variant == "packed" ? 1 : 2);
  if (words[0] == kVersion) {
    fields[0] = 1;
    return 0;
  }
  const GpuIdentity* gpu = device_.hardware.FindGpu(fields[0]);
  if (words[0] != kCounters || !gpu) return EINVAL;
  if (variant == "denied") return EPERM;

  const auto paused = engine_.Pause();
  CounterState& state = device_.counter_units.Of(*gpu).state();
  bool& is_ours = is_ours_[gpu->index];
  const bool locks = fields[1] != 0;
  if (locks == is_ours) return locks ? EALREADY : EINVAL;
  if (!locks) {
    state.profiler_lock.Unlock();
  } else if (state.profiler_lock.TryLock()) {
    ++state.times_locked;
  } else {
    return EBUSY;
  }
  is_ours = locks;
  return 0;
}

}  // namespace rocprofd::vgpu

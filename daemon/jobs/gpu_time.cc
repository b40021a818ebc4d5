#include "daemon/jobs/gpu_time.h"

#include <algorithm>

#include "base/units.h"

namespace rocprofd::daemon {

GpuTime& GpuTime::operator+=(const GpuTime& more) {
  held_ns += more.held_ns;
  busy_ns += more.busy_ns;
  idle_ns += more.idle_ns;
  if (more.joules) joules = joules.value_or(0) + *more.joules;
  return *this;
}

void DivideGpu(const GpuLoad& load, std::span<GpuShare* const> shares) {
  double held_ns = 0, traced_ns = 0, untraced_held_ns = 0;
  for (GpuShare* share : shares) {
    GpuTime& time = share->time;
    time.busy_ns = std::min(time.busy_ns, time.held_ns);
    held_ns += time.held_ns;
    traced_ns += time.busy_ns;
    if (share->has_untraced_work) untraced_held_ns += time.held_ns;
  }
  const double occupied_ns = std::min<double>(held_ns, load.elapsed_ns);
  const double unexplained_ns =
      std::max(0.0, load.busy_ratio.value_or(0) * occupied_ns - traced_ns);
  double weights = 0;
  for (GpuShare* share : shares) {
    GpuTime& time = share->time;
    if (share->has_untraced_work && time.held_ns != 0) {
      const double more_ns = unexplained_ns * (time.held_ns / untraced_held_ns);
      time.busy_ns = std::min(time.held_ns, time.busy_ns + static_cast<uint64_t>(more_ns));
    }
    if (!share->has_untraced_work || load.busy_ratio) time.idle_ns = time.held_ns - time.busy_ns;
    weights += time.held_ns + time.busy_ns;
  }
  if (!load.watts || weights == 0) return;
  // A GPU draws power for being held, and more for being busy.
  const double joules = *load.watts * occupied_ns / kSecond;
  for (GpuShare* share : shares)
    share->time.joules = joules * (share->time.held_ns + share->time.busy_ns) / weights;
}

}  // namespace rocprofd::daemon

#include "daemon/host/occupancy.h"

#include <fmt/core.h>

#include <map>
#include <mutex>

#include "base/units.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/host/kernel_files.h"
#include "daemon/runtime/timed_read.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kTimeoutNs = 300 * kMillisecond;

// The driver reads the GPU's registers for this. A GPU that holds such a read is not asked again
// until it has let go.
struct OverdueReads {
  std::mutex mutex;
  std::map<uint32_t, std::future<std::optional<int64_t>>> by_gpu;
};

std::optional<bool> HasWavesOn(pid_t pid, uint32_t gpu_id) {
  static auto* const kOverdue = new OverdueReads;
  {
    const std::lock_guard lock(kOverdue->mutex);
    std::erase_if(kOverdue->by_gpu, [](const auto& read) { return IsReadyWithin(read.second, 0); });
    if (kOverdue->by_gpu.contains(gpu_id)) return std::nullopt;
  }
  auto reading = StartDetached([path = KfdFile(pid, fmt::format("stats_{}/cu_occupancy", gpu_id))] {
    return ReadNumber(path);
  });
  if (IsReadyWithin(reading, kTimeoutNs)) {
    const std::optional<int64_t> units = reading.get();
    return units ? std::optional(*units > 0) : std::nullopt;
  }
  const std::lock_guard lock(kOverdue->mutex);
  if (reading.valid()) kOverdue->by_gpu[gpu_id] = std::move(reading);
  return std::nullopt;
}

}  // namespace

std::optional<bool> HasWaves(pid_t pid, uint32_t gpu_id) {
  if (gpu_id != 0) return HasWavesOn(pid, gpu_id);
  std::optional<bool> result = false;
  for (const uint32_t each : GpusOfProcess(pid)) {
    const std::optional<bool> has_waves = HasWavesOn(pid, each);
    if (has_waves == true) return true;
    if (!has_waves) result.reset();
  }
  return result;
}

}  // namespace rocprofd::daemon

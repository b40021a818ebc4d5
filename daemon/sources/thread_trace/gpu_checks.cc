#include "daemon/sources/thread_trace/gpu_checks.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/host/gpu_processes.h"
#include "daemon/sources/lease_plan.h"

namespace rocprofd::daemon {

absl::Status CheckRoomForTrace(const v1::Gpu& gpu, uint64_t buffer_bytes, const Tenant& owner,
                               const ThreadTraceOptions& options) {
  if (!options.on_shared_gpus && std::ranges::count(GpusOfOtherTenants(owner), gpu.gpu_id()) != 0) {
    return absl::PermissionDeniedError(fmt::format(
        "another tenant is using GPU {}, and a thread trace can stall their kernels; choose "
        "another with --gpu, or ask the operator for rocprofd --att-on-shared-gpus",
        gpu.index()));
  }
  uint64_t free_bytes = gpu.vram_bytes();
  for (const pid_t pid : GpuProcesses()) {
    free_bytes -= std::min(free_bytes, VramUsedBy(pid, gpu.gpu_id()));
  }
  const uint64_t spare_bytes = free_bytes - std::min(free_bytes, options.vram_reserve_bytes);
  if (buffer_bytes <= spare_bytes) return absl::OkStatus();
  return absl::ResourceExhaustedError(fmt::format(
      "GPU {} has {} of VRAM free, of which {} is kept for its jobs; --att-buffer-size may be at "
      "most {}, not {}",
      gpu.index(), FormatSize(free_bytes), FormatSize(options.vram_reserve_bytes),
      FormatSize(spare_bytes), FormatSize(buffer_bytes)));
}

}  // namespace rocprofd::daemon

#include "virtual-gpu/driver/sampling_manager.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace rocprofd::vgpu {
namespace {

enum Operation { kQuery, kCreate, kDestroy, kStart, kStop };

struct Setting {
  bool operator==(const Setting&) const = default;

  uint64_t interval;
  uint64_t min;
  uint64_t max;
  uint64_t flags;
  uint32_t method;
  uint32_t unit;
};
constexpr Setting kHostTrap = {.min = 1, .max = ~uint64_t{0}, .method = 1, .unit = 0};
constexpr uint32_t kVersion = 3;  // 0.3: host traps on gfx90a and gfx942.

}  // namespace

int SamplingManager::SetTrapHandler(const kfd_ioctl_set_trap_handler_args& args) {
  const GpuIdentity* gpu = device_.hardware.FindGpu(args.gpu_id);
  if (!gpu) return EINVAL;
  const auto paused = engine_.Pause();
  device_.waves.host_trap(*gpu).handler_memory = args.tma_addr;
  return 0;
}

int SamplingManager::Control(PcSampleArgs& args) {
  const GpuIdentity* gpu = device_.hardware.FindGpu(args.gpu_id);
  if (!gpu) return EINVAL;
  args.version = kVersion;
  if (args.operation == kQuery) {
    if (std::exchange(args.info_count, 1) > 0 && args.info_address != 0) {
      *reinterpret_cast<Setting*>(args.info_address) = kHostTrap;
    }
    return 0;
  }
  const auto paused = engine_.Pause();
  if (args.operation == kCreate) return Create(*gpu, args);
  Trace& trace = traces_[gpu->index];
  HostTrap& trap = device_.waves.host_trap(*gpu);
  if (trace.id == 0 || trace.id != args.trace_id) return EINVAL;
  switch (args.operation) {
    case kStart:
      if (trap.interval_ns != 0) return EALREADY;
      trap.interval_ns = trace.interval_us * 1000;
      trap.next_ns = NowNs();
      return 0;
    case kStop:
      return std::exchange(trap.interval_ns, 0) == 0 ? EALREADY : 0;
    case kDestroy:
      if (trap.interval_ns != 0) return EBUSY;
      trace = {};
      return 0;
    default:
      return EINVAL;
  }
}

int SamplingManager::Create(const GpuIdentity& gpu, PcSampleArgs& args) {
  if (args.info_address == 0 || args.info_count != 1) return EINVAL;
  auto& asked = *reinterpret_cast<Setting*>(args.info_address);
  if (asked.method != kHostTrap.method || asked.unit != kHostTrap.unit || asked.interval == 0) {
    return EOPNOTSUPP;
  }
  if (traces_[gpu.index].id != 0) return EBUSY;

  const std::string path = node_.SharedDirectory() / ("sampling-" + std::to_string(gpu.index));
  const ScopedFd turn = OpenShared(path + ".turn", O_RDWR);
  flock(turn.get(), LOCK_EX);
  auto share =
      std::make_unique<ScopedFd>(fcntl(OpenShared(path, O_RDWR).get(), F_DUPFD_CLOEXEC, 0));
  Setting current = asked;
  const bool is_first = flock(share->get(), LOCK_EX | LOCK_NB) == 0;
  if ((is_first ? pwrite(share->get(), &current, sizeof current, 0)
                : pread(share->get(), &current, sizeof current, 0)) != sizeof current) {
    return EIO;
  }
  if (current != std::exchange(asked, current)) return EEXIST;
  flock(share->get(), LOCK_SH);
  args.trace_id = ++last_id_;
  traces_[gpu.index] = {args.trace_id, asked.interval, std::move(share)};
  return 0;
}

}  // namespace rocprofd::vgpu

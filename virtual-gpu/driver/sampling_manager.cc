#include "virtual-gpu/driver/sampling_manager.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <utility>

#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/node/environment.h"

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
enum Method : uint32_t { kHostTrap = 1, kStochastic };
enum Unit : uint32_t { kMicroseconds, kCycles };
constexpr uint64_t kPowersOfTwo = 1;

constexpr std::array kSettings = {
    Setting{.min = 1, .max = ~uint64_t{0}, .method = kHostTrap, .unit = kMicroseconds},
    Setting{.min = 256,
            .max = uint64_t{1} << 31,
            .flags = kPowersOfTwo,
            .method = kStochastic,
            .unit = kCycles}};

std::span<const Setting> SettingsOf(const Architecture& architecture) {
  return std::span(kSettings).first(architecture.samples_stochastically ? 2 : 1);
}

// Host traps on gfx942 came with 0.3, and stochastic sampling with 1.3.
constexpr char kDefaultVersion[] = "1.4";

uint32_t ReportedVersion() {
  const char* chosen = getenv(kSamplingVersionVariable);
  const char* text = chosen ? chosen : kDefaultVersion;
  uint16_t major = 0;
  uint16_t minor = 0;
  char excess = 0;
  if (sscanf(text, "%hu.%hu%c", &major, &minor, &excess) != 2) {
    Fault("%s is '%s', which is not MAJOR.MINOR", kSamplingVersionVariable, text);
  }
  return uint32_t{major} << 16 | minor;
}

int Query(std::span<const Setting> settings, PcSampleArgs& args) {
  const uint32_t room = std::exchange(args.info_count, settings.size());
  if (room == 0 || args.info_address == 0) return 0;
  if (room < settings.size()) return ENOSPC;
  std::ranges::copy(settings, reinterpret_cast<Setting*>(args.info_address));
  return 0;
}

int Check(const Setting& asked, std::span<const Setting> settings) {
  const auto offered = std::ranges::find(settings, asked.method, &Setting::method);
  if (offered == settings.end() || asked.unit != offered->unit || asked.interval < offered->min ||
      asked.interval > offered->max) {
    return EOPNOTSUPP;
  }
  return (offered->flags & kPowersOfTwo) && !std::has_single_bit(asked.interval) ? EINVAL : 0;
}

}  // namespace

SamplingManager::SamplingManager(const Node& node, Device& device, Engine& engine)
    : node_(node), device_(device), engine_(engine), version_(ReportedVersion()) {}

int SamplingManager::SetTrapHandler(const kfd_ioctl_set_trap_handler_args& args) {
  const GpuIdentity* gpu = device_.hardware.FindGpu(args.gpu_id);
  if (!gpu) return EINVAL;
  const auto paused = engine_.Pause();
  device_.waves.sampler(*gpu).handler_memory = args.tma_addr;
  return 0;
}

int SamplingManager::Control(PcSampleArgs& args) {
  const GpuIdentity* gpu = device_.hardware.FindGpu(args.gpu_id);
  if (!gpu) return EINVAL;
  args.version = version_;
  if (args.operation == kQuery) return Query(SettingsOf(device_.hardware.architecture), args);
  const auto paused = engine_.Pause();
  if (args.operation == kCreate) return Create(*gpu, args);
  Trace& trace = traces_[gpu->index];
  Sampler& sampler = device_.waves.sampler(*gpu);
  if (trace.id == 0 || trace.id != args.trace_id) return EINVAL;
  switch (args.operation) {
    case kStart:
      if (sampler.interval_ns != 0) return EALREADY;
      sampler.is_stochastic = trace.is_stochastic;
      sampler.interval_ns = trace.interval_ns;
      sampler.next_ns = NowNs();
      return 0;
    case kStop:
      if (getenv(kSamplingFaultVariable)) return EIO;
      return std::exchange(sampler.interval_ns, 0) == 0 ? EALREADY : 0;
    case kDestroy:
      if (sampler.interval_ns != 0) return EBUSY;
      trace = {};
      return 0;
    default:
      return EINVAL;
  }
}

int SamplingManager::Create(const GpuIdentity& gpu, PcSampleArgs& args) {
  if (args.info_address == 0 || args.info_count != 1) return EINVAL;
  auto& asked = *reinterpret_cast<Setting*>(args.info_address);
  if (const int error = Check(asked, SettingsOf(device_.hardware.architecture))) return error;
  if (traces_[gpu.index].id != 0) return EBUSY;

  const std::string path = node_.SharedDirectory() / ("sampling-" + std::to_string(gpu.index));
  const ScopedFd creation_lock = OpenShared(path + ".turn", O_RDWR);
  flock(creation_lock.get(), LOCK_EX);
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
  const uint64_t units_per_microsecond = asked.unit == kCycles ? kShaderMegahertz : 1;
  traces_[gpu.index] = {.id = args.trace_id,
                        .is_stochastic = asked.method == kStochastic,
                        .interval_ns = asked.interval * 1000 / units_per_microsecond,
                        .share = std::move(share)};
  return 0;
}

}  // namespace rocprofd::vgpu

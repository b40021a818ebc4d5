#include "counting/profiler_lock.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <stdexcept>

namespace rocprofd::counting {
namespace {

// The ioctl takes an operation and then its fields, which follow at once in mainline Linux, and
// after padding in AMD's driver.
using Arguments = std::array<uint32_t, 10>;
using Version = std::array<uint32_t, 2>;
enum Operation : uint32_t { kCounters = 0, kVersion = 2 };

constexpr unsigned long kGetKfdVersion = _IOR('K', 0x01, Version);
constexpr unsigned long kAmdsRequest = _IOWR('K', 0x86, Arguments);
constexpr unsigned long kMainlineRequest = _IOWR('K', 0x28, Arguments);
constexpr Version kFirstWithMainlineRequest = {1, 23};

// The driver lets go of a dead holder's lock only some time after its death.
constexpr int kAttempts = 20;
constexpr useconds_t kRetryUs = 50'000;

}  // namespace

ProfilerLock::ProfilerLock(uint32_t gpu_id)
    : gpu_id_(gpu_id), kfd_(open("/dev/kfd", O_RDWR | O_CLOEXEC)) {
  if (!FindIoctl()) {
    why_not_held_ = "the driver has no profiler ioctl; install AMD's amdgpu-dkms";
    return;
  }
  int error = Set(true);
  for (int attempt = 1; error == EBUSY && attempt < kAttempts; ++attempt) {
    usleep(kRetryUs);
    error = Set(true);
  }
  if (error == EBUSY) {
    close(kfd_);
    throw std::runtime_error("another profiler has locked the GPU's counters; stop it");
  }
  if (error == EPERM) {
    why_not_held_ = "the daemon lacks CAP_PERFMON; give it that";
  } else if (error != 0 && error != EALREADY) {
    why_not_held_ = std::string("the driver's profiler ioctl failed: ") + std::strerror(error);
  }
}

ProfilerLock::~ProfilerLock() {
  if (why_not_held_.empty()) Set(false);
  close(kfd_);
}

// Asking for the ioctl's version needs no privilege, and the answer's place tells the layout.
bool ProfilerLock::FindIoctl() {
  Version kfd_version{};
  ioctl(kfd_, kGetKfdVersion, &kfd_version);
  for (const unsigned long request : {kAmdsRequest, kMainlineRequest}) {
    if (request == kMainlineRequest && kfd_version < kFirstWithMainlineRequest) break;
    Arguments arguments{kVersion};
    if (ioctl(kfd_, request, &arguments) != 0 || (arguments[1] == 0) == (arguments[2] == 0)) {
      continue;
    }
    request_ = request;
    first_field_ = arguments[1] != 0 ? 1 : 2;
    return true;
  }
  return false;
}

int ProfilerLock::Set(bool is_locked) const {
  Arguments arguments{kCounters};
  // The GPU, whether to lock it, and whether its queues are to be counted.
  const uint32_t fields[] = {gpu_id_, is_locked, is_locked};
  std::ranges::copy(fields, arguments.begin() + first_field_);
  return TEMP_FAILURE_RETRY(ioctl(kfd_, request_, &arguments)) == 0 ? 0 : errno;
}

}  // namespace rocprofd::counting

// The driver's request for PC sampling, which only AMD's own amdgpu module has. Any thread may make
// it.
#pragma once

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>

namespace rocprofd::agent {

struct DriverSetting {
  static constexpr uint32_t kHostTrap = 1;
  static constexpr uint32_t kStochastic = 2;

  uint64_t interval, min, max, flags;
  uint32_t method, unit;
};

struct DriverRequest {
  static constexpr uint32_t kQuery = 0;
  static constexpr uint32_t kCreate = 1;
  static constexpr uint32_t kDestroy = 2;

  DriverSetting* setting;
  uint32_t count, operation, gpu_id, trace_id, flags;
  uint32_t version;  // The driver's answer: the major number above 16 bits of the minor one.
};

// Returns 0 or an errno value. A second descriptor leads to the same process in the driver.
inline int AskDriver(DriverRequest& request) {
  constexpr unsigned long kPcSampleIoctl = 0xC0204B85;
  const int fd = open("/dev/kfd", O_RDWR | O_CLOEXEC);
  if (fd < 0) return errno;
  const int error = TEMP_FAILURE_RETRY(ioctl(fd, kPcSampleIoctl, &request)) == 0 ? 0 : errno;
  close(fd);
  return error;
}

}  // namespace rocprofd::agent

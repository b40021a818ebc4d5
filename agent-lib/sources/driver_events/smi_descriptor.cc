#include "agent-lib/sources/driver_events/smi_descriptor.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace rocprofd::agent {

void SmiDescriptor::Open(int kfd, uint32_t gpu_id) {
  constexpr unsigned long kSmiEventsIoctl = 0xC0084B1F;
  struct {
    uint32_t gpu_id;
    uint32_t fd;
  } request = {gpu_id, 0};
  if (TEMP_FAILURE_RETRY(ioctl(kfd, kSmiEventsIoctl, &request)) != 0) return;
  // The driver's descriptor would survive exec, and may have a number that the application prints
  // to.
  const int given = static_cast<int>(request.fd);
  fd_ = fcntl(given, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  close(given);
  identity_ = Identify();
}

void SmiDescriptor::Close() {
  if (IsOpen()) close(fd_);
  fd_ = -1;
}

bool SmiDescriptor::IsOpen() {
  if (fd_ >= 0 && Identify() != identity_) fd_ = -1;
  return fd_ >= 0;
}

bool SmiDescriptor::Subscribe(uint64_t mask) {
  if (IsOpen() && write(fd_, &mask, sizeof mask) == sizeof mask) return true;
  Close();
  return false;
}

std::string_view SmiDescriptor::Read(std::span<char> buffer) {
  const ssize_t size = IsOpen() ? read(fd_, buffer.data(), buffer.size()) : 0;
  if (size < 0 && errno != EAGAIN && errno != EINTR) Close();
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

SmiDescriptor::Identity SmiDescriptor::Identify() const {
  struct stat about;
  if (fstat(fd_, &about) != 0) return {};
  char path[48], link[128];
  // A process whose first thread has ended has no descriptors under /proc/self.
  std::snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd_);
  const ssize_t size = readlink(path, link, sizeof link);
  return {about.st_dev, about.st_ino, std::string(link, std::max<ssize_t>(size, 0))};
}

}  // namespace rocprofd::agent

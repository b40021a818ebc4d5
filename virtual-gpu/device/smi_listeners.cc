#include "virtual-gpu/device/smi_listeners.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>

#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {
namespace {

namespace fs = std::filesystem;

constexpr size_t kQueueBytes = 8192;
constexpr size_t kMaxLineBytes = 96;

}  // namespace

thread_local std::vector<SmiListeners::Line>* SmiListeners::held_ = nullptr;

int SmiListeners::Open(kfd_ioctl_smi_events_args& args) {
  const fs::path listener = MakeUniqueDirectory(PrefixOf(args.gpuid));
  const fs::path fifo = listener / "fifo";
  chmod(listener.c_str(), kSharedDirectory);
  if (mkfifo(fifo.c_str(), kSharedFile) != 0) return errno;
  chmod(fifo.c_str(), kSharedFile);
  const int fd = open(fifo.c_str(), O_RDWR | O_NONBLOCK);  // The driver's survives exec too.
  struct stat about;
  if (fd < 0 || fstat(fd, &about) != 0) return errno;
  const std::lock_guard lock(mutex_);
  own_[{about.st_dev, about.st_ino}] = listener;
  has_opened_ = true;
  args.anon_fd = fd;
  return 0;
}

bool SmiListeners::WriteMask(int fd, const void* mask) {
  struct stat about;
  if (!has_opened_ || fstat(fd, &about) != 0 || !S_ISFIFO(about.st_mode)) return false;
  const std::lock_guard lock(mutex_);
  const auto listener = own_.find({about.st_dev, about.st_ino});
  if (listener == own_.end() || !fs::exists(listener->second)) return false;
  uint64_t bits = 0;
  std::memcpy(&bits, mask, sizeof bits);
  WriteFile(listener->second / "mask", std::to_string(bits));
  return true;
}

void SmiListeners::Publish(uint32_t gpu_id, Event event, const char* format, ...) {
  char line[kMaxLineBytes];
  int size = snprintf(line, sizeof line, "%x ", static_cast<uint32_t>(event));
  va_list arguments;
  va_start(arguments, format);
  size += vsnprintf(line + size, sizeof line - size, format, arguments);
  va_end(arguments);

  const Line whole{event, {line, std::min<size_t>(size, sizeof line - 1)}};
  if (held_ != nullptr) return held_->push_back(whole);
  Deliver(gpu_id, {&whole, 1});
}

void SmiListeners::PublishAtOnce(uint32_t gpu_id, const std::function<void()>& publish) {
  std::vector<Line> lines;
  held_ = &lines;
  publish();
  held_ = nullptr;
  Deliver(gpu_id, lines);
}

void SmiListeners::Deliver(uint32_t gpu_id, std::span<const Line> lines) {
  const std::string prefix = PrefixOf(gpu_id);
  std::error_code node_is_gone;
  for (const fs::path& listener : fs::directory_iterator(directory_, node_is_gone)) {
    uint64_t mask = 0;
    if (!listener.native().starts_with(prefix) || !(std::ifstream(listener / "mask") >> mask))
      continue;
    const ScopedFd fifo(open((listener / "fifo").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (fifo.get() < 0) {
      if (std::error_code raced; errno == ENXIO) fs::remove_all(listener, raced);  // It was closed.
      continue;
    }
    int waiting = 0;
    ioctl(fifo.get(), FIONREAD, &waiting);
    const bool is_own = IsOwn(listener);
    std::string bytes;
    for (const auto& [event, text] : lines) {
      const bool is_for_it = (mask >> (static_cast<uint32_t>(event) - 1) & 1) &&
                             (event <= Event::kPostReset || is_own);
      if (is_for_it && waiting + bytes.size() + text.size() <= kQueueBytes) bytes += text;
    }
    syscall(SYS_write, fifo.get(), bytes.data(), bytes.size());  // Our write() would see a mask.
  }
}

uint64_t SmiListeners::Count(uint32_t gpu_id, Event event) const {
  const std::string name =
      "events-" + std::to_string(gpu_id) + "-" + std::to_string(static_cast<uint32_t>(event));
  auto* counter = static_cast<uint64_t*>(MapShared(directory_ / name, sizeof(uint64_t)));
  const uint64_t count = ++std::atomic_ref(*counter);
  munmap(counter, sizeof *counter);
  return count;
}

fs::path SmiListeners::PrefixOf(uint32_t gpu_id) const {
  return directory_ / ("smi-" + std::to_string(gpu_id) + "-");
}

bool SmiListeners::IsOwn(const fs::path& listener) {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(own_, [&](const auto& own) { return own.second == listener; });
}

}  // namespace rocprofd::vgpu

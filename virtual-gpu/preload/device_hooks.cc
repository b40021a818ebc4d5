// Sends ioctl and mmap on the node's device files to the driver, and the write of an event mask.
//
// Everything else goes straight to the kernel. Looking up libc's functions would allocate memory,
// and allocators call mmap.

#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdarg>
#include <exception>
#include <map>
#include <mutex>
#include <new>
#include <utility>

#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/driver/driver.h"
#include "virtual-gpu/node/files.h"
#include "virtual-gpu/preload/hooks.h"
#include "virtual-gpu/preload/next_functions.h"
#include "virtual-gpu/preload/register_hooks.h"

namespace rocprofd::vgpu {
namespace {

// The driver, and the files that lead to it. Knowing them by inode rather than by descriptor
// survives dup and close.
class OpenDriver {
 public:
  explicit OpenDriver(const Node& node) : driver_(node) {
    AddFile(node.Resolve(Node::kKfdDevice), nullptr);
    for (const GpuIdentity& gpu : driver_.hardware().gpus) {
      AddFile(node.Resolve(Node::RenderDevice(gpu.render_minor)), &gpu);
    }
  }

  Driver& driver() { return driver_; }

  DeviceFile FileBehind(int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0) return {};
    const auto file = gpu_by_file_.find({status.st_dev, status.st_ino});
    return file == gpu_by_file_.end() ? DeviceFile() : DeviceFile{&driver_, file->second};
  }

 private:
  void AddFile(const std::filesystem::path& path, const GpuIdentity* gpu) {
    struct stat status;
    if (stat(path.c_str(), &status) != 0) ThrowErrno("cannot find " + path.string());
    gpu_by_file_[{status.st_dev, status.st_ino}] = gpu;
  }

  Driver driver_;
  std::map<std::pair<dev_t, ino_t>, const GpuIdentity*> gpu_by_file_;
};

std::mutex g_start_mutex;
std::atomic<OpenDriver*> g_open_driver = nullptr;

// As with the real driver, a child has no GPU until it opens /dev/kfd itself. The parent's state is
// leaked, since threads that do not exist here may hold its locks.
void ForgetDriverInChild() {
  g_open_driver = nullptr;
  new (&g_start_mutex) std::mutex;
}

int Ioctl(int fd, unsigned long request, void* argument) {
  if (const auto result = RegisterFileIoctl(fd, request, argument)) return *result;
  const bool is_modelled =
      _IOC_TYPE(request) == AMDKFD_IOCTL_BASE || request == DRM_IOCTL_AMDGPU_GEM_MMAP;
  Driver* driver = is_modelled ? DeviceFileBehind(fd).driver : nullptr;
  if (!driver) return syscall(SYS_ioctl, fd, request, argument);
  try {
    const int error = driver->Ioctl(request, argument);
    if (error == 0) return 0;
    errno = error;
    return -1;
  } catch (const std::exception& error) {
    Fault("%s", error.what());
  }
}

void* Map(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
  if (Driver* driver = flags & MAP_ANONYMOUS ? nullptr : DeviceFileBehind(fd).driver) {
    return driver->Map(address, size, protection, flags, offset);
  }
  if (const auto bar = flags & MAP_ANONYMOUS ? std::nullopt : MapRegisterFile(fd, size))
    return *bar;
  return reinterpret_cast<void*>(syscall(SYS_mmap, address, size, protection, flags, fd, offset));
}

bool WriteEventMask(int fd, const void* bytes, size_t size) {
  OpenDriver* open_driver = g_open_driver;
  return size == sizeof(uint64_t) && open_driver &&
         open_driver->driver().smi().WriteMask(fd, bytes);
}

}  // namespace

DeviceFile DeviceFileBehind(int fd) {
  OpenDriver* open_driver = g_open_driver;
  return open_driver ? open_driver->FileBehind(fd) : DeviceFile();
}

void StartDriver(const Node& node) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, [] { pthread_atfork(nullptr, nullptr, ForgetDriverInChild); });
  const std::lock_guard lock(g_start_mutex);
  try {
    if (!g_open_driver) g_open_driver = new OpenDriver(node);
  } catch (const std::exception& error) {
    Fault("%s", error.what());
  }
}

}  // namespace rocprofd::vgpu

VGPU_HOOK int ioctl(int fd, unsigned long request, ...) noexcept {
  va_list arguments;
  va_start(arguments, request);
  void* argument = va_arg(arguments, void*);
  va_end(arguments);
  return rocprofd::vgpu::Ioctl(fd, request, argument);
}

// Unlike the other hooks, write must stay a cancellation point, so it calls libc's function.
VGPU_HOOK ssize_t write(int fd, const void* bytes, size_t size) {
  if (rocprofd::vgpu::WriteEventMask(fd, bytes, size)) return static_cast<ssize_t>(size);
  return VGPU_NEXT(write)(fd, bytes, size);
}

VGPU_HOOK void* mmap(void* address, size_t size, int protection, int flags, int fd,
                     off_t offset) noexcept {
  return rocprofd::vgpu::Map(address, size, protection, flags, fd, offset);
}

VGPU_HOOK void* mmap64(void* address, size_t size, int protection, int flags, int fd,
                       off64_t offset) noexcept {
  return rocprofd::vgpu::Map(address, size, protection, flags, fd, offset);
}

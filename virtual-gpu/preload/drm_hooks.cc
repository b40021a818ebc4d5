// Replaces the few libdrm functions that the runtimes call on a device.

#include <amdgpu.h>
#include <fcntl.h>
#include <unistd.h>
#include <xf86drm.h>

#include <cerrno>
#include <string>

#include "virtual-gpu/device/clock.h"
#include "virtual-gpu/preload/hooks.h"

// libdrm leaves this type opaque.
struct amdgpu_device {
  int fd;
  const rocprofd::vgpu::Architecture& architecture;
  std::string product_name;
};

namespace {

constexpr uint32_t kDrmMajorVersion = 3;
constexpr uint32_t kDrmMinorVersion = 57;
constexpr uint32_t kTicksPerMillisecond = rocprofd::vgpu::kTicksPerSecond / 1000;

}  // namespace

VGPU_HOOK int drmOpenRender(int minor) {
  const int fd = open(rocprofd::vgpu::Node::RenderDevice(minor).c_str(), O_RDWR | O_CLOEXEC);
  return fd < 0 ? -errno : fd;
}

VGPU_HOOK int drmClose(int fd) { return close(fd); }

VGPU_HOOK int amdgpu_device_initialize(int fd, uint32_t* major_version, uint32_t* minor_version,
                                       amdgpu_device_handle* device) {
  const rocprofd::vgpu::Node* node = rocprofd::vgpu::CurrentNode();
  if (!node) return -ENODEV;
  const int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);  // The caller may close its own.
  if (own_fd < 0) return -errno;
  const rocprofd::vgpu::Architecture& architecture = node->ReadHardware().architecture;
  *device = new amdgpu_device{own_fd, architecture, architecture.ProductName()};
  *major_version = kDrmMajorVersion;
  *minor_version = kDrmMinorVersion;
  return 0;
}

VGPU_HOOK int amdgpu_device_deinitialize(amdgpu_device_handle device) {
  close(device->fd);
  delete device;
  return 0;
}

VGPU_HOOK int amdgpu_device_get_fd(amdgpu_device_handle device) { return device->fd; }

VGPU_HOOK const char* amdgpu_get_marketing_name(amdgpu_device_handle device) {
  return device->product_name.c_str();
}

VGPU_HOOK int amdgpu_query_gpu_info(amdgpu_device_handle device, amdgpu_gpu_info* info) {
  *info = {};
  info->asic_id = device->architecture.pci_device_id;
  info->family_id = device->architecture.drm_family;
  info->gpu_counter_freq = kTicksPerMillisecond;
  return 0;
}

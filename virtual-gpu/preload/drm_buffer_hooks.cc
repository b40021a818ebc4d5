// Replaces libdrm's functions for buffers that were imported from a dma-buf.

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <sys/mman.h>

#include <cerrno>

#include "virtual-gpu/driver/driver.h"
#include "virtual-gpu/preload/hooks.h"

// libdrm leaves this type opaque.
struct amdgpu_bo {
  rocprofd::vgpu::Driver& driver;
  uint32_t handle;
  uint64_t size;
  void* host_mapping = nullptr;

  rocprofd::vgpu::BufferObjects& objects() const { return driver.buffer_objects(); }
};

VGPU_HOOK int amdgpu_bo_import(amdgpu_device_handle device, amdgpu_bo_handle_type type,
                               uint32_t shared_handle, amdgpu_bo_import_result* result) {
  const auto [driver, gpu] = rocprofd::vgpu::DeviceFileBehind(amdgpu_device_get_fd(device));
  if (!gpu) return -ENODEV;
  if (type != amdgpu_bo_handle_type_dma_buf_fd) return -EINVAL;
  uint32_t handle = 0;
  amdgpu_bo_info info = {};
  if (const int error = driver->buffer_objects().Import(*gpu, shared_handle, handle)) return -error;
  driver->buffer_objects().GetInfo(handle, info);
  *result = {new amdgpu_bo{*driver, handle, info.alloc_size}, info.alloc_size};
  return 0;
}

VGPU_HOOK int amdgpu_bo_export(amdgpu_bo_handle buffer, amdgpu_bo_handle_type type,
                               uint32_t* shared_handle) {
  if (type == amdgpu_bo_handle_type_kms) {
    *shared_handle = buffer->handle;
    return 0;
  }
  if (type != amdgpu_bo_handle_type_dma_buf_fd) return -EINVAL;
  int fd = -1;
  const int error = buffer->objects().Export(buffer->handle, fd);
  *shared_handle = fd;
  return -error;
}

VGPU_HOOK int amdgpu_bo_free(amdgpu_bo_handle buffer) {
  if (buffer->host_mapping) munmap(buffer->host_mapping, buffer->size);
  const int error = buffer->objects().Close(buffer->handle);
  delete buffer;
  return -error;
}

VGPU_HOOK int amdgpu_bo_query_info(amdgpu_bo_handle buffer, amdgpu_bo_info* info) {
  return -buffer->objects().GetInfo(buffer->handle, *info);
}

VGPU_HOOK int amdgpu_bo_set_metadata(amdgpu_bo_handle buffer, amdgpu_bo_metadata* metadata) {
  return -buffer->objects().SetMetadata(buffer->handle, *metadata);
}

VGPU_HOOK int amdgpu_bo_cpu_map(amdgpu_bo_handle buffer, void** mapping) {
  if (!buffer->host_mapping) {
    drm_amdgpu_gem_mmap args = {.in = {.handle = buffer->handle}};
    if (const int error = buffer->objects().GetMmapOffset(args)) return -error;
    void* pages = buffer->driver.Map(nullptr, buffer->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                     args.out.addr_ptr);
    if (pages == MAP_FAILED) return -errno;
    buffer->host_mapping = pages;
  }
  *mapping = buffer->host_mapping;
  return 0;
}

// As libdrm's does, it ignores the flags and allows every access.
VGPU_HOOK int amdgpu_bo_va_op(amdgpu_bo_handle buffer, uint64_t offset, uint64_t size,
                              uint64_t address, uint64_t /*flags*/, uint32_t operation) {
  using rocprofd::vgpu::kPageBytes;
  if (operation == AMDGPU_VA_OP_UNMAP) return -buffer->objects().Unmap(buffer->handle, address);
  if (operation != AMDGPU_VA_OP_MAP) return -EINVAL;
  const uint64_t whole_pages = (size + kPageBytes - 1) / kPageBytes * kPageBytes;
  return -buffer->objects().Map(buffer->handle, offset, whole_pages, address);
}

// The graphics driver's handles on shared buffers, with which the runtime's virtual-memory
// functions map one at any address of any GPU. The Driver owns it. Thread-safe. Methods return 0 or
// an errno value.
#pragma once

#include <amdgpu.h>
#include <amdgpu_drm.h>

#include <cstdint>
#include <map>
#include <memory>
#include <set>

#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/engine.h"
#include "virtual-gpu/driver/shared_buffer.h"

namespace rocprofd::vgpu {

class BufferObjects {
 public:
  BufferObjects(Device& device, Engine& engine, SharedBuffers& shared)
      : device_(device), engine_(engine), shared_(shared) {}

  int Import(const GpuIdentity& gpu, int dmabuf_fd, uint32_t& handle);
  // Also removes the handle's mappings.
  int Close(uint32_t handle);
  int Export(uint32_t handle, int& dmabuf_fd);

  int GetInfo(uint32_t handle, amdgpu_bo_info& info);
  int SetMetadata(uint32_t handle, const amdgpu_bo_metadata& metadata);
  int GetMmapOffset(drm_amdgpu_gem_mmap& args);

  // On the GPU that the buffer was imported for.
  int Map(uint32_t handle, uint64_t offset, uint64_t size, uint64_t gpu_address);
  int Unmap(uint32_t handle, uint64_t gpu_address);

 private:
  struct Object {
    std::shared_ptr<SharedBuffer> buffer;
    uint32_t gpu_index;
    std::set<uint64_t> gpu_addresses;
  };

  // Calls `action` with the object, while the engine is paused.
  template <typename Action>
  int With(uint32_t handle, Action action);
  void RemoveMapping(uint32_t gpu_index, uint64_t gpu_address);

  Device& device_;
  Engine& engine_;
  SharedBuffers& shared_;
  std::map<uint32_t, Object> objects_;  // By handle.
  uint32_t last_handle_ = 0;
};

}  // namespace rocprofd::vgpu

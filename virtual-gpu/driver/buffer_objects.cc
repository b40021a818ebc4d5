#include "virtual-gpu/driver/buffer_objects.h"

#include <linux/kfd_ioctl.h>

#include <cerrno>
#include <iterator>
#include <utility>

namespace rocprofd::vgpu {
namespace {

bool IsOccupied(const AddressSpace& space, uint64_t address, uint64_t size) {
  const auto after = space.lower_bound(address + size);
  if (after == space.begin()) return false;
  const Allocation& last = std::prev(after)->second;
  return last.gpu_address + last.size > address;
}

}  // namespace

template <typename Action>
int BufferObjects::With(uint32_t handle, Action action) {
  const auto paused = engine_.Pause();
  const auto entry = objects_.find(handle);
  return entry == objects_.end() ? ENOENT : action(entry->second);
}

int BufferObjects::Import(const GpuIdentity& gpu, int dmabuf_fd, uint32_t& handle) {
  const auto paused = engine_.Pause();
  std::shared_ptr<SharedBuffer> buffer = shared_.FromDescriptor(dmabuf_fd);
  if (!buffer) return EINVAL;
  handle = ++last_handle_;
  objects_[handle] = {.buffer = std::move(buffer), .gpu_index = gpu.index};
  return 0;
}

int BufferObjects::Close(uint32_t handle) {
  return With(handle, [&](const Object& object) {
    for (const uint64_t address : object.gpu_addresses) RemoveMapping(object.gpu_index, address);
    objects_.erase(handle);
    return 0;
  });
}

int BufferObjects::Export(uint32_t handle, int& dmabuf_fd) {
  return With(handle, [&](const Object& object) {
    dmabuf_fd = object.buffer->Export(/*close_on_exec=*/true);
    return dmabuf_fd < 0 ? errno : 0;
  });
}

int BufferObjects::GetInfo(uint32_t handle, amdgpu_bo_info& info) {
  return With(handle, [&](const Object& object) {
    const SharedBuffer::Description& description = object.buffer->description();
    const bool is_vram = description.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
    info = {.alloc_size = object.buffer->contents().size(),
            .phys_alignment = kPageBytes,
            .preferred_heap =
                static_cast<uint32_t>(is_vram ? AMDGPU_GEM_DOMAIN_VRAM : AMDGPU_GEM_DOMAIN_GTT),
            .metadata = description.metadata};
    return 0;
  });
}

int BufferObjects::SetMetadata(uint32_t handle, const amdgpu_bo_metadata& metadata) {
  if (metadata.size_metadata > sizeof metadata.umd_metadata) return EINVAL;
  return With(handle, [&](const Object& object) {
    object.buffer->description().metadata = metadata;
    return 0;
  });
}

int BufferObjects::GetMmapOffset(drm_amdgpu_gem_mmap& args) {
  return With(args.in.handle, [&](const Object& object) {
    args.out.addr_ptr = object.buffer->mmap_offset();
    return 0;
  });
}

int BufferObjects::Map(uint32_t handle, uint64_t offset, uint64_t size, uint64_t gpu_address) {
  if (size == 0 || (offset | size | gpu_address) % kPageBytes != 0) return EINVAL;
  return With(handle, [&](Object& object) {
    const std::span<std::byte> contents = object.buffer->contents();
    if (offset > contents.size() || size > contents.size() - offset) return EINVAL;
    const auto host_address = reinterpret_cast<uint64_t>(&contents[offset]);
    AddressSpace& space = device_.address_space;
    if (!IsOccupied(space, gpu_address, size))
      space[gpu_address] = {gpu_address, host_address, size};
    // The GPUs of a process share one address space here, so they must agree on what is where.
    const auto entry = space.find(gpu_address);
    if (entry == space.end() || entry->second.host_address != host_address ||
        entry->second.size != size || entry->second.mapped_on[object.gpu_index]) {
      return EINVAL;
    }
    entry->second.mapped_on[object.gpu_index] = true;
    object.gpu_addresses.insert(gpu_address);
    return 0;
  });
}

int BufferObjects::Unmap(uint32_t handle, uint64_t gpu_address) {
  return With(handle, [&](Object& object) {
    if (object.gpu_addresses.erase(gpu_address) == 0) return ENOENT;
    RemoveMapping(object.gpu_index, gpu_address);
    return 0;
  });
}

void BufferObjects::RemoveMapping(uint32_t gpu_index, uint64_t gpu_address) {
  const auto entry = device_.address_space.find(gpu_address);
  if (entry == device_.address_space.end()) return;
  if (entry->second.mapped_on.reset(gpu_index).none()) device_.address_space.erase(entry);
}

}  // namespace rocprofd::vgpu

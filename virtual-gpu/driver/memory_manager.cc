#include "virtual-gpu/driver/memory_manager.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>
#include <utility>

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kHandleGpuShift = 32;

constexpr uint64_t kLdsBase = uint64_t{1} << 48;
constexpr uint64_t kScratchBase = uint64_t{2} << 48;
constexpr uint64_t kApertureBytes = uint64_t{1} << 32;
// All of the host's user space, so the runtime can use one address on both sides.
constexpr uint64_t kGpuVmBase = 0x10000;
constexpr uint64_t kGpuVmLimit = (uint64_t{1} << 47) - 1;

// Maps the pages behind VRAM that the host may not touch. Only the device knows their address.
void* MapPrivatePages(uint64_t size) {
  void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? nullptr : pages;
}

}  // namespace

int MemoryManager::GetApertures(kfd_ioctl_get_process_apertures_new_args& args) const {
  const auto& gpus = device_.hardware.gpus;
  auto* apertures =
      reinterpret_cast<kfd_process_device_apertures*>(args.kfd_process_device_apertures_ptr);
  const size_t count = std::min<size_t>(args.num_of_nodes, gpus.size());
  for (const GpuIdentity& gpu : std::span(gpus).first(count)) {
    apertures[gpu.index] = {.lds_base = kLdsBase,
                            .lds_limit = kLdsBase + kApertureBytes - 1,
                            .scratch_base = kScratchBase,
                            .scratch_limit = kScratchBase + kApertureBytes - 1,
                            .gpuvm_base = kGpuVmBase,
                            .gpuvm_limit = kGpuVmLimit,
                            .gpu_id = gpu.gpu_id};
  }
  args.num_of_nodes = count > 0 ? count : gpus.size();  // Asking for none asks how many there are.
  return 0;
}

int MemoryManager::GetAvailable(kfd_ioctl_get_available_memory_args& args) {
  const GpuIdentity* gpu = device_.hardware.FindGpu(args.gpu_id);
  if (!gpu) return EINVAL;
  const auto paused = engine_.Pause();
  args.available = FreeVram(*gpu);
  return 0;
}

int MemoryManager::Allocate(kfd_ioctl_alloc_memory_of_gpu_args& args) {
  const GpuIdentity* gpu = device_.hardware.FindGpu(args.gpu_id);
  if (!gpu || args.size == 0 || args.va_addr % kPageBytes != 0) return EINVAL;
  const bool is_vram = args.flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM;
  const bool is_user_memory = args.flags & KFD_IOC_ALLOC_MEM_FLAGS_USERPTR;
  const bool is_private = is_vram && !(args.flags & KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC);
  const bool is_coherent =
      args.flags & (KFD_IOC_ALLOC_MEM_FLAGS_COHERENT | KFD_IOC_ALLOC_MEM_FLAGS_UNCACHED);
  if (is_vram && !is_private && device_.hardware.small_bar) return EINVAL;

  const auto paused = engine_.Pause();
  if (is_vram && args.size > FreeVram(*gpu)) return ENOMEM;
  Buffer buffer = {.gpu = gpu, .flags = args.flags, .vram_bytes = is_vram ? args.size : 0};
  if (args.va_addr == 0) {
    // It can be reached only by exporting it.
    buffer.shared = shared_.Create(args.size, gpu->gpu_id, args.flags);
    if (!buffer.shared) return ENOMEM;
  } else {
    buffer.private_pages = is_private ? MapPrivatePages(args.size) : nullptr;
    if (is_private && !buffer.private_pages) return ENOMEM;
    buffer.allocation = {.gpu_address = args.va_addr,
                         .host_address = is_private
                                             ? reinterpret_cast<uint64_t>(buffer.private_pages)
                                         : is_user_memory ? args.mmap_offset
                                                          : args.va_addr,
                         .size = args.size,
                         .coarse_grained = !is_coherent && !is_private};
  }
  if (is_vram) SetVramUsed(*gpu, vram_used_[gpu->index] + args.size);
  args.mmap_offset = buffer.shared ? buffer.shared->mmap_offset() : next_buffer_id_ * kPageBytes;
  args.handle = AddBuffer(std::move(buffer));
  return 0;
}

int MemoryManager::Free(const kfd_ioctl_free_memory_of_gpu_args& args) {
  const auto paused = engine_.Pause();
  const auto entry = buffers_.extract(args.handle);
  if (!entry) return EINVAL;
  const auto& [allocation, gpu, flags, vram_bytes, private_pages, shared] = entry.mapped();
  if (vram_bytes > 0) SetVramUsed(*gpu, vram_used_[gpu->index] - vram_bytes);
  engine_.DetachDoorbellsAt(allocation.gpu_address);  // hsa_shut_down frees the doorbell pages.
  if (allocation.mapped_on.any()) device_.address_space.erase(allocation.gpu_address);
  device_.dirty_pages.Forget(
      {reinterpret_cast<std::byte*>(allocation.host_address), allocation.size});
  if (private_pages) munmap(private_pages, vram_bytes);
  return 0;
}

int MemoryManager::SetMapped(kfd_ioctl_map_memory_to_gpu_args& args, bool mapped) {
  const auto paused = engine_.Pause();
  const auto buffer = buffers_.find(args.handle);
  if (buffer == buffers_.end() || args.n_devices == 0) return EINVAL;
  Allocation& allocation = buffer->second.allocation;
  if (allocation.gpu_address == 0) return EINVAL;
  const auto* gpu_ids = reinterpret_cast<const uint32_t*>(args.device_ids_array_ptr);
  for (; args.n_success < args.n_devices; ++args.n_success) {
    const GpuIdentity* gpu = device_.hardware.FindGpu(gpu_ids[args.n_success]);
    if (!gpu) return EINVAL;
    if (allocation.mapped_on.any()) device_.address_space.erase(allocation.gpu_address);
    allocation.mapped_on[gpu->index] = mapped;
    if (allocation.mapped_on.any()) device_.address_space[allocation.gpu_address] = allocation;
  }
  return 0;
}

int MemoryManager::ExportDmabuf(ExportDmabufArgs& args) {
  const auto paused = engine_.Pause();
  std::shared_ptr<SharedBuffer> shared;
  if (const int error = Share(args.handle, shared)) return error;
  args.dmabuf_fd = shared->Export(args.open_flags & O_CLOEXEC);
  return args.dmabuf_fd < 0 ? errno : 0;
}

int MemoryManager::DescribeDmabuf(kfd_ioctl_get_dmabuf_info_args& args) {
  const auto paused = engine_.Pause();
  const std::shared_ptr<SharedBuffer> shared = shared_.FromDescriptor(args.dmabuf_fd);
  if (!shared) return EINVAL;
  const SharedBuffer::Description description = shared->description();
  args.size = shared->contents().size();
  args.gpu_id = description.gpu_id;
  args.flags = description.flags & (KFD_IOC_ALLOC_MEM_FLAGS_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_GTT |
                                    KFD_IOC_ALLOC_MEM_FLAGS_PUBLIC);
  const uint32_t room = std::exchange(args.metadata_size, description.metadata.size_metadata);
  if (args.metadata_ptr == 0) return 0;
  if (room < args.metadata_size) return EINVAL;
  memcpy(reinterpret_cast<void*>(args.metadata_ptr), description.metadata.umd_metadata,
         args.metadata_size);
  return 0;
}

int MemoryManager::ImportDmabuf(kfd_ioctl_import_dmabuf_args& args) {
  const auto paused = engine_.Pause();
  uint64_t handle = 0;
  const int error =
      Import(shared_.FromDescriptor(args.dmabuf_fd), args.gpu_id, args.va_addr, handle);
  args.handle = handle;
  return error;
}

int MemoryManager::ExportIpc(IpcExportArgs& args) {
  const auto paused = engine_.Pause();
  std::shared_ptr<SharedBuffer> shared;
  if (const int error = Share(args.handle, shared)) return error;
  shared->description().runtime_flags = args.runtime_flags;
  args.name = shared->ipc_name();
  return 0;
}

int MemoryManager::ImportIpc(IpcImportArgs& args) {
  const auto paused = engine_.Pause();
  const std::shared_ptr<SharedBuffer> shared = shared_.FromIpcName(args.name);
  if (const int error = Import(shared, args.gpu_id, args.gpu_address, args.handle)) return error;
  args.mmap_offset = shared->mmap_offset();
  args.runtime_flags = shared->description().runtime_flags;
  return 0;
}

void* MemoryManager::MapForHost(void* address, size_t size, int protection, bool fixed,
                                uint64_t offset) {
  const auto paused = engine_.Pause();
  const std::shared_ptr<SharedBuffer> shared = shared_.FromMmapOffset(offset);
  if (!shared || size > shared->contents().size()) {
    errno = EINVAL;
    return MAP_FAILED;
  }
  const bool is_out_of_reach =
      device_.hardware.small_bar && (shared->description().flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM);
  return shared->Map(address, size, is_out_of_reach ? PROT_NONE : protection, fixed);
}

uint64_t MemoryManager::AddBuffer(Buffer buffer) {
  const uint64_t handle = uint64_t{buffer.gpu->gpu_id} << kHandleGpuShift | next_buffer_id_++;
  buffers_[handle] = std::move(buffer);
  return handle;
}

int MemoryManager::Share(uint64_t handle, std::shared_ptr<SharedBuffer>& shared) {
  const auto entry = buffers_.find(handle);
  if (entry == buffers_.end()) return EINVAL;
  Buffer& buffer = entry->second;
  if (!buffer.shared) {
    // The user's own pages and the doorbells are not the driver's to give away.
    if (!(buffer.flags & (KFD_IOC_ALLOC_MEM_FLAGS_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_GTT)))
      return EPERM;
    const Allocation& allocation = buffer.allocation;
    buffer.shared = shared_.Create(allocation.size, buffer.gpu->gpu_id, buffer.flags);
    if (!buffer.shared) return ENOMEM;
    const std::span pages(reinterpret_cast<std::byte*>(allocation.host_address), allocation.size);
    device_.dirty_pages.Forget(pages);
    buffer.shared->Replace(pages);
  }
  shared = buffer.shared;
  return 0;
}

// The memory still counts as the exporter's.
int MemoryManager::Import(std::shared_ptr<SharedBuffer> shared, uint32_t gpu_id,
                          uint64_t gpu_address, uint64_t& handle) {
  const GpuIdentity* gpu = device_.hardware.FindGpu(gpu_id);
  if (!shared || !gpu || gpu_address % kPageBytes != 0) return EINVAL;
  const Allocation allocation = {
      .gpu_address = gpu_address,
      .host_address = reinterpret_cast<uint64_t>(shared->contents().data()),
      .size = shared->contents().size()};
  handle = AddBuffer({.allocation = allocation, .gpu = gpu, .shared = std::move(shared)});
  return 0;
}

uint64_t MemoryManager::FreeVram(const GpuIdentity& gpu) const {
  return device_.hardware.architecture.vram_bytes - vram_used_[gpu.index];
}

void MemoryManager::SetVramUsed(const GpuIdentity& gpu, uint64_t bytes) {
  vram_used_[gpu.index] = bytes;
  sysfs_.SetVramBytes(gpu.gpu_id, bytes);
}

}  // namespace rocprofd::vgpu

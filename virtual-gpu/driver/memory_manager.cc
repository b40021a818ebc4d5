#include "virtual-gpu/driver/memory_manager.h"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <span>

namespace rocprofd::vgpu {
namespace {

constexpr uint64_t kPageBytes = 4096;
constexpr uint32_t kHandleGpuShift = 32;

constexpr uint64_t kLdsBase = uint64_t{1} << 48;
constexpr uint64_t kScratchBase = uint64_t{2} << 48;
constexpr uint64_t kApertureBytes = uint64_t{1} << 32;
// All of the host's user space, so the runtime can use one address on both sides.
constexpr uint64_t kGpuVmBase = 0x10000;
constexpr uint64_t kGpuVmLimit = (uint64_t{1} << 47) - 1;

// Only the device knows where they are.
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
  void* private_pages = is_private ? MapPrivatePages(args.size) : nullptr;
  if (is_private && !private_pages) return ENOMEM;
  if (is_vram) SetVramUsed(*gpu, vram_used_[gpu->index] + args.size);
  device_.address_space[args.va_addr] = {
      .gpu_address = args.va_addr,
      .host_address = is_private       ? reinterpret_cast<uint64_t>(private_pages)
                      : is_user_memory ? args.mmap_offset
                                       : args.va_addr,
      .size = args.size,
      .coarse_grained = !is_coherent && !is_private};
  const uint32_t id = next_buffer_id_++;
  args.handle = uint64_t{gpu->gpu_id} << kHandleGpuShift | id;
  args.mmap_offset = id * kPageBytes;
  buffers_[args.handle] = {args.va_addr, gpu, is_vram ? args.size : 0, private_pages};
  return 0;
}

int MemoryManager::Free(const kfd_ioctl_free_memory_of_gpu_args& args) {
  const auto paused = engine_.Pause();
  const auto entry = buffers_.extract(args.handle);
  if (!entry) return EINVAL;
  const auto& [gpu_address, gpu, vram_bytes, private_pages] = entry.mapped();
  if (vram_bytes > 0) SetVramUsed(*gpu, vram_used_[gpu->index] - vram_bytes);
  engine_.DetachDoorbellsAt(gpu_address);  // hsa_shut_down frees the doorbell pages.
  if (const auto freed = device_.address_space.extract(gpu_address)) {
    const Allocation& allocation = freed.mapped();
    device_.dirty_pages.Forget(
        {reinterpret_cast<std::byte*>(allocation.host_address), allocation.size});
  }
  if (private_pages) munmap(private_pages, vram_bytes);
  return 0;
}

int MemoryManager::SetMapped(kfd_ioctl_map_memory_to_gpu_args& args, bool mapped) {
  const auto paused = engine_.Pause();
  const auto buffer = buffers_.find(args.handle);
  if (buffer == buffers_.end() || args.n_devices == 0) return EINVAL;
  const auto allocation = device_.address_space.find(buffer->second.gpu_address);
  if (allocation == device_.address_space.end()) return EINVAL;
  const auto* gpu_ids = reinterpret_cast<const uint32_t*>(args.device_ids_array_ptr);
  for (; args.n_success < args.n_devices; ++args.n_success) {
    const GpuIdentity* gpu = device_.hardware.FindGpu(gpu_ids[args.n_success]);
    if (!gpu) return EINVAL;
    allocation->second.mapped_on[gpu->index] = mapped;
  }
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

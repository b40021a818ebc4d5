// The driver's memory ioctls. The Driver owns the MemoryManager, and the program's threads call it.
#pragma once

#include <linux/kfd_ioctl.h>

#include <array>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/engine.h"
#include "virtual-gpu/driver/shared_buffer.h"
#include "virtual-gpu/node/process_entry.h"

namespace rocprofd::vgpu {

// This ioctl is newer than Debian's kernel headers.
struct ExportDmabufArgs {
  uint64_t handle;
  uint32_t open_flags;
  int32_t dmabuf_fd;
};
inline constexpr unsigned long kExportDmabuf = AMDKFD_IOWR(0x24, ExportDmabufArgs);

// Only AMD's own driver has the IPC ioctls.
struct IpcImportArgs {
  uint64_t handle;
  uint64_t gpu_address;
  uint64_t mmap_offset;
  SharedBuffer::IpcName name;
  uint32_t gpu_id;
  uint32_t runtime_flags;
};
struct IpcExportArgs {
  uint64_t handle;
  SharedBuffer::IpcName name;
  uint32_t gpu_id;
  uint32_t runtime_flags;
};
inline constexpr unsigned long kIpcImport = AMDKFD_IOWR(0x80, IpcImportArgs);
inline constexpr unsigned long kIpcExport = AMDKFD_IOWR(0x81, IpcExportArgs);

// The runtime chooses the addresses, and the pages come from the mmap that follows, except those of
// VRAM that the host may not touch. The pages are private to the process until they are first
// exported. Thread-safe. Methods return 0 or an errno value.
class MemoryManager {
 public:
  MemoryManager(Device& device, Engine& engine, const ProcessEntry& sysfs, SharedBuffers& shared)
      : device_(device), engine_(engine), sysfs_(sysfs), shared_(shared) {}

  int GetApertures(kfd_ioctl_get_process_apertures_new_args& args) const;
  int GetAvailable(kfd_ioctl_get_available_memory_args& args);
  int Allocate(kfd_ioctl_alloc_memory_of_gpu_args& args);
  int Free(const kfd_ioctl_free_memory_of_gpu_args& args);
  // Serves both MAP and UNMAP, whose arguments have one layout.
  int SetMapped(kfd_ioctl_map_memory_to_gpu_args& args, bool mapped);

  int ExportDmabuf(ExportDmabufArgs& args);
  int DescribeDmabuf(kfd_ioctl_get_dmabuf_info_args& args);
  int ImportDmabuf(kfd_ioctl_import_dmabuf_args& args);
  int ExportIpc(IpcExportArgs& args);
  int ImportIpc(IpcImportArgs& args);
  // As mmap, with the offset of a shared buffer.
  void* MapForHost(void* address, size_t size, int protection, bool fixed, uint64_t offset);

 private:
  struct Buffer {
    // Its GPU address is 0 if it is only a handle. It occupies its addresses only while it is
    // mapped: ROCr 6 reserves a range with a buffer, and then maps others there.
    Allocation allocation;
    const GpuIdentity* gpu;
    uint32_t flags;
    uint64_t vram_bytes;
    void* private_pages;  // Or null.
    std::shared_ptr<SharedBuffer> shared;
  };

  uint64_t AddBuffer(Buffer buffer);
  // Moves the buffer's pages to where others can map them, unless they are there.
  int Share(uint64_t handle, std::shared_ptr<SharedBuffer>& shared);
  int Import(std::shared_ptr<SharedBuffer> shared, uint32_t gpu_id, uint64_t gpu_address,
             uint64_t& handle);
  uint64_t FreeVram(const GpuIdentity& gpu) const;
  void SetVramUsed(const GpuIdentity& gpu, uint64_t bytes);

  Device& device_;
  Engine& engine_;
  const ProcessEntry& sysfs_;
  SharedBuffers& shared_;
  std::unordered_map<uint64_t, Buffer> buffers_;  // By handle.
  uint32_t next_buffer_id_ = 1;
  std::array<uint64_t, kMaxGpus> vram_used_ = {};
};

}  // namespace rocprofd::vgpu

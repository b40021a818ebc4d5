// Buffers that are shared between addresses or processes. The Driver owns the SharedBuffers, which
// are used while the engine is paused.
#pragma once

#include <amdgpu.h>
#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>

#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {

// Memory that several addresses or processes can name: a memfd, which also plays its dma-buf. As
// in the driver, it lasts while any descriptor or mapping of it does. All its users in this process
// share one object.
class SharedBuffer {
 public:
  // What every importer can learn. It is kept in a page behind the contents.
  struct Description {
    uint32_t gpu_id;
    uint32_t flags;          // The flags of its allocation.
    uint32_t runtime_flags;  // IPC passes them on unread.
    amdgpu_bo_metadata metadata;
  };
  // What the driver's IPC gives to other processes. Ours says where to find the descriptor.
  using IpcName = std::array<uint32_t, 4>;

  // Takes the descriptor of a file of `size` bytes and one more page. Throws std::system_error.
  SharedBuffer(int fd, ino_t inode, uint64_t size);
  ~SharedBuffer();

  // The device's own view.
  std::span<std::byte> contents() const { return contents_; }
  Description& description() const;

  IpcName ipc_name() const;
  // For mmap on a render node.
  uint64_t mmap_offset() const;
  // Returns a new descriptor, or -1.
  int Export(bool close_on_exec) const;
  // As mmap. A forked child does not get the mapping.
  void* Map(void* address, size_t size, int protection, bool fixed) const;

  // Takes over the private pages of an allocation, and what they hold. A store that another thread
  // of the host makes to them meanwhile may be lost.
  void Replace(std::span<std::byte> pages) const;

 private:
  ScopedFd file_;
  ino_t inode_;
  std::span<std::byte> contents_;
};

// Finds this process's one object for each shared buffer. Methods return null if there is no such
// buffer, or no room for it.
class SharedBuffers {
 public:
  std::shared_ptr<SharedBuffer> Create(uint64_t size, uint32_t gpu_id, uint32_t flags);
  std::shared_ptr<SharedBuffer> FromDescriptor(int fd);
  std::shared_ptr<SharedBuffer> FromIpcName(const SharedBuffer::IpcName& name);
  std::shared_ptr<SharedBuffer> FromMmapOffset(uint64_t offset) const;

  static bool IsMmapOffset(uint64_t offset);

 private:
  std::shared_ptr<SharedBuffer> FromInode(ino_t inode) const;

  std::map<ino_t, std::weak_ptr<SharedBuffer>> known_;
};

}  // namespace rocprofd::vgpu

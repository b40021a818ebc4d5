#include "virtual-gpu/driver/shared_buffer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {
namespace {

// This bit tells a shared buffer's offset from that of a doorbell or a plain buffer.
constexpr uint64_t kOffsetType = uint64_t{1} << 61;
constexpr char kFileName[] = "vgpu-dma-buf";

static_assert(sizeof(SharedBuffer::Description) <= kPageBytes);

std::string DescriptorPath(const std::string& process, uint32_t fd) {
  return "/proc/" + process + "/fd/" + std::to_string(fd);
}

bool LeadsToBuffer(const std::string& link) {
  std::error_code absent;
  return std::filesystem::read_symlink(link, absent)
      .string()
      .starts_with(std::string("/memfd:") + kFileName);
}

}  // namespace

SharedBuffer::SharedBuffer(int fd, ino_t inode, uint64_t size) : file_(fd), inode_(inode) {
  void* pages = Map(nullptr, size + kPageBytes, PROT_READ | PROT_WRITE, /*fixed=*/false);
  if (pages == MAP_FAILED) ThrowErrno("cannot map a shared buffer");
  contents_ = {static_cast<std::byte*>(pages), size};
}

SharedBuffer::~SharedBuffer() { munmap(contents_.data(), contents_.size() + kPageBytes); }

SharedBuffer::Description& SharedBuffer::description() const {
  return *reinterpret_cast<Description*>(contents_.data() + contents_.size());
}

SharedBuffer::IpcName SharedBuffer::ipc_name() const {
  return {static_cast<uint32_t>(getpid()), static_cast<uint32_t>(file_.get()),
          static_cast<uint32_t>(inode_), static_cast<uint32_t>(inode_ >> 32)};
}

uint64_t SharedBuffer::mmap_offset() const { return kOffsetType | inode_ * kPageBytes; }

int SharedBuffer::Export(bool close_on_exec) const {
  return fcntl(file_.get(), close_on_exec ? F_DUPFD_CLOEXEC : F_DUPFD, 0);
}

void* SharedBuffer::Map(void* address, size_t size, int protection, bool fixed) const {
  void* mapping =
      mmap(address, size, protection, MAP_SHARED | (fixed ? MAP_FIXED : 0), file_.get(), 0);
  if (mapping != MAP_FAILED) madvise(mapping, size, MADV_DONTFORK);
  return mapping;
}

void SharedBuffer::Replace(std::span<std::byte> pages) const {
  // Most of a large buffer was never written, and should still take no memory.
  static constexpr std::array<std::byte, kPageBytes> kZeros = {};
  for (size_t at = 0; at < pages.size(); at += kPageBytes) {
    const size_t size = std::min(kPageBytes, pages.size() - at);
    if (memcmp(&pages[at], kZeros.data(), size) != 0) memcpy(&contents_[at], &pages[at], size);
  }
  if (Map(pages.data(), pages.size(), PROT_READ | PROT_WRITE, /*fixed=*/true) == MAP_FAILED) {
    ThrowErrno("cannot share a buffer");
  }
}

std::shared_ptr<SharedBuffer> SharedBuffers::Create(uint64_t size, uint32_t gpu_id,
                                                    uint32_t flags) {
  const ScopedFd file(memfd_create(kFileName, MFD_CLOEXEC));
  const uint64_t pages = (size + kPageBytes - 1) / kPageBytes;
  if (file.get() < 0 || ftruncate(file.get(), (pages + 1) * kPageBytes) != 0) return nullptr;
  std::shared_ptr<SharedBuffer> buffer = FromDescriptor(file.get());
  if (buffer) buffer->description() = {.gpu_id = gpu_id, .flags = flags};
  return buffer;
}

std::shared_ptr<SharedBuffer> SharedBuffers::FromDescriptor(int fd) {
  struct stat status;
  if (fstat(fd, &status) != 0 || !LeadsToBuffer(DescriptorPath("self", fd))) return nullptr;
  if (std::shared_ptr<SharedBuffer> buffer = FromInode(status.st_ino)) return buffer;
  const int own_fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
  if (own_fd < 0) return nullptr;
  auto buffer = std::make_shared<SharedBuffer>(own_fd, status.st_ino, status.st_size - kPageBytes);
  std::erase_if(known_, [](const auto& entry) { return entry.second.expired(); });
  known_[status.st_ino] = buffer;
  return buffer;
}

std::shared_ptr<SharedBuffer> SharedBuffers::FromIpcName(const SharedBuffer::IpcName& name) {
  const auto [pid, fd, inode_low, inode_high] = name;
  // Once the buffer has been freed, that descriptor may be anything.
  const std::string path = DescriptorPath(std::to_string(pid), fd);
  if (!LeadsToBuffer(path)) return nullptr;
  const ScopedFd file(open(path.c_str(), O_RDWR | O_CLOEXEC));
  struct stat status;
  if (fstat(file.get(), &status) != 0 || status.st_ino != (ino_t{inode_high} << 32 | inode_low))
    return nullptr;
  return FromDescriptor(file.get());
}

std::shared_ptr<SharedBuffer> SharedBuffers::FromMmapOffset(uint64_t offset) const {
  return FromInode((offset & ~kOffsetType) / kPageBytes);
}

bool SharedBuffers::IsMmapOffset(uint64_t offset) { return offset / kOffsetType == 1; }

std::shared_ptr<SharedBuffer> SharedBuffers::FromInode(ino_t inode) const {
  const auto entry = known_.find(inode);
  return entry == known_.end() ? nullptr : entry->second.lock();
}

}  // namespace rocprofd::vgpu

#include "virtual-gpu/node/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <system_error>
#include <tuple>

namespace rocprofd::vgpu {

ScopedFd::~ScopedFd() {
  if (fd_ >= 0) close(fd_);
}

void ThrowErrno(const std::string& what) {
  throw std::system_error(errno, std::generic_category(), what);
}

void MakeDirectories(const std::filesystem::path& path, mode_t mode) {
  if (path.empty() || std::filesystem::is_directory(path)) return;
  MakeDirectories(path.parent_path(), mode);
  if (mkdir(path.c_str(), mode) == 0) {
    chmod(path.c_str(), mode);
  } else if (errno != EEXIST) {
    ThrowErrno("cannot create " + path.string());
  }
}

std::filesystem::path MakeUniqueDirectory(const std::filesystem::path& prefix) {
  std::string path = prefix.string() + "XXXXXX";
  if (!mkdtemp(path.data())) ThrowErrno("cannot write in " + prefix.parent_path().string());
  chmod(path.c_str(), kReadableDirectory);
  return path;
}

ScopedFd OpenOrCreate(const std::filesystem::path& path, int flags, mode_t mode) {
  int fd = open(path.c_str(), flags | O_CLOEXEC | O_CREAT | O_EXCL, mode);
  if (fd >= 0) {
    fchmod(fd, mode);
  } else if (errno == EEXIST) {
    fd = open(path.c_str(), flags | O_CLOEXEC);
  }
  if (fd < 0) ThrowErrno("cannot open " + path.string());
  return ScopedFd(fd);
}

ScopedFd OpenShared(const std::filesystem::path& path, int flags) {
  if (access(path.c_str(), F_OK) != 0) {
    std::string staging = path.string() + ".XXXXXX";
    const ScopedFd file(mkostemp(staging.data(), O_CLOEXEC));
    if (file.get() < 0) ThrowErrno("cannot open " + path.string());
    fchmod(file.get(), kSharedFile);
    // Failure means that another process won, or that the file system has no hard links.
    std::ignore = link(staging.c_str(), path.c_str());
    unlink(staging.c_str());
  }
  return OpenOrCreate(path, flags, kSharedFile);
}

void* MapShared(const std::filesystem::path& path, size_t size) {
  const ScopedFd file = OpenShared(path, O_RDWR);
  if (ftruncate(file.get(), size) != 0) ThrowErrno("cannot size " + path.string());
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (mapping == MAP_FAILED) ThrowErrno("cannot map " + path.string());
  return mapping;
}

void WriteFile(const std::filesystem::path& path, std::string_view text) {
  const ScopedFd file = OpenOrCreate(path, O_WRONLY, kReadableFile);
  if (write(file.get(), text.data(), text.size()) != std::ssize(text) ||
      ftruncate(file.get(), std::ssize(text)) != 0) {
    ThrowErrno("cannot write " + path.string());
  }
}

std::string ReadFile(const std::filesystem::path& path) {
  const ScopedFd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) ThrowErrno("cannot open " + path.string());
  std::string text;
  std::array<char, BUFSIZ> chunk;
  while (const ssize_t size = read(file.get(), chunk.data(), chunk.size())) {
    if (size < 0) ThrowErrno("cannot read " + path.string());
    text.append(chunk.data(), size);
  }
  return text;
}

}  // namespace rocprofd::vgpu

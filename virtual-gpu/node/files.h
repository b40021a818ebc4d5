// File helpers that set permissions whatever the umask is, since users share a node. All throw
// std::system_error.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <string_view>

namespace rocprofd::vgpu {

inline constexpr mode_t kReadableFile = 0644;
inline constexpr mode_t kSharedFile = 0666;
inline constexpr mode_t kReadableDirectory = 0755;
inline constexpr mode_t kSharedDirectory = 0777;

// Owns a file descriptor.
class ScopedFd {
 public:
  explicit ScopedFd(int fd) : fd_(fd) {}
  ScopedFd(const ScopedFd&) = delete;
  ScopedFd& operator=(const ScopedFd&) = delete;
  ~ScopedFd();

  int get() const { return fd_; }

 private:
  int fd_;
};

[[noreturn]] void ThrowErrno(const std::string& what);

// Also makes missing parents. Directories that exist keep their mode.
void MakeDirectories(const std::filesystem::path& path, mode_t mode);

// Makes a directory whose name is `prefix` and a random suffix.
std::filesystem::path MakeUniqueDirectory(const std::filesystem::path& prefix);

// `mode` applies only if the file is new.
ScopedFd OpenOrCreate(const std::filesystem::path& path, int flags, mode_t mode);

// Opens a file that every user may write. If it is new, nobody sees it before that is so.
ScopedFd OpenShared(const std::filesystem::path& path, int flags);

// Maps such a file for reading and writing. If it is new, it has `size` zeros.
void* MapShared(const std::filesystem::path& path, size_t size);

// A concurrent reader of a file that is being replaced never finds it empty.
void WriteFile(const std::filesystem::path& path, std::string_view text);

std::string ReadFile(const std::filesystem::path& path);

}  // namespace rocprofd::vgpu

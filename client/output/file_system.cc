#include "client/output/file_system.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <vector>

#include "base/files.h"
#include "base/random_id.h"
#include "base/units.h"

namespace rocprofd::output {
namespace {

constexpr int kMaxLinks = 40;  // As in the kernel.

FileVersion VersionIn(const struct stat& about) {
  return {about.st_dev, about.st_ino, about.st_size,
          about.st_mtim.tv_sec * static_cast<int64_t>(kSecond) + about.st_mtim.tv_nsec};
}

}  // namespace

std::optional<FileVersion> VersionOf(const Path& path) {
  struct stat about;
  return stat(path.c_str(), &about) == 0 ? std::optional(VersionIn(about)) : std::nullopt;
}

std::optional<FileVersion> VersionOf(int fd) {
  struct stat about;
  return fstat(fd, &about) == 0 ? std::optional(VersionIn(about)) : std::nullopt;
}

Path FolderOf(const Path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

Path FollowLinks(Path path) {
  for (int links = 0; links < kMaxLinks && !DescriptorNamedBy(path); ++links) {
    std::error_code is_no_link;
    const Path next = std::filesystem::read_symlink(path, is_no_link);
    if (is_no_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

std::optional<int> DescriptorNamedBy(const Path& path) {
  std::error_code absent;
  int fd = 0;
  if (absl::SimpleAtoi(path.filename().string(), &fd) &&
      std::filesystem::equivalent(FolderOf(path), "/proc/self/fd", absent))
    return fd;
  return std::nullopt;
}

std::string DraftName() { return fmt::format(".rocprofctl-{}.part", RandomId()); }

int RenameUnlessTaken(const Path& from, const Path& to) {
  if (renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_NOREPLACE) == 0) return 0;
  if (errno != EINVAL && errno != ENOSYS) return errno;
  // NFS and Lustre lack that flag, but have links.
  if (link(from.c_str(), to.c_str()) == 0) {
    unlink(from.c_str());
    return 0;
  }
  if (errno == EEXIST) return errno;
  // Object stores have neither, so an empty file holds the name.
  if (!UniqueFd(open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600))) return errno;
  if (rename(from.c_str(), to.c_str()) == 0) return 0;
  const int error = errno;
  unlink(to.c_str());
  return error;
}

absl::Status CopyContents(int from, int to) {
  std::vector<char> bytes(kMB);
  for (uint64_t position = 0;;) {
    ASSIGN_OR_RETURN(const size_t got, ReadAt(from, position, bytes));
    if (got == 0) return absl::OkStatus();
    RETURN_IF_ERROR(WriteAll(to, {bytes.data(), got}));
    position += got;
  }
}

absl::Status Sync(int fd) {
  if (fsync(fd) == 0 || errno == EINVAL || errno == ENOTSUP) return absl::OkStatus();
  return ErrnoStatus("cannot write");
}

void SyncFolder(const Path& folder) {
  if (const auto fd = OpenFile(folder, O_RDONLY | O_DIRECTORY); fd.ok()) fsync(fd->get());
}

std::string BeginningOf(int fd, size_t count) {
  std::string bytes(count, '\0');
  bytes.resize(ReadAt(fd, 0, bytes).value_or(0));
  return bytes;
}

}  // namespace rocprofd::output

#include "base/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

namespace rocprofd {

absl::Status ErrnoStatus(std::string_view what) { return absl::ErrnoToStatus(errno, ToAbsl(what)); }

absl::StatusOr<UniqueFd> OpenFile(const std::string& path, int flags, mode_t mode) {
  UniqueFd fd(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!fd) return ErrnoStatus((flags & O_CREAT ? "cannot create " : "cannot open ") + path);
  return fd;
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
  std::string bytes;
  // Files in /proc and /sys do not know their size.
  char chunk[16 << 10];
  while (bytes.size() < limit) {
    const ssize_t got = read(fd.get(), chunk, std::min(sizeof chunk, limit - bytes.size()));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return ErrnoStatus("cannot read " + path);
    if (got > 0) bytes.append(chunk, got);
  }
  return bytes;
}

absl::StatusOr<size_t> ReadAt(int fd, uint64_t position, std::span<char> into) {
  size_t done = 0;
  while (done < into.size()) {
    const ssize_t got = pread(fd, into.data() + done, into.size() - done, position + done);
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return ErrnoStatus("cannot read");
    if (got > 0) done += got;
  }
  return done;
}

absl::Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(fd, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return ErrnoStatus("cannot write");
    if (written > 0) bytes.remove_prefix(written);
  }
  return absl::OkStatus();
}

absl::Status ReplaceFile(const std::string& path, std::string_view bytes, bool sync) {
  const std::string draft = path + ".new";
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600));
  RETURN_IF_ERROR(WithContext(WriteAll(fd.get(), bytes), draft));
  if (sync && fdatasync(fd.get()) != 0) return ErrnoStatus(draft + ": cannot write");
  if (rename(draft.c_str(), path.c_str()) != 0) return ErrnoStatus("cannot replace " + path);
  return absl::OkStatus();
}

absl::Status MakeDirectories(const std::string& path, mode_t mode) {
  std::error_code error;
  const bool made = std::filesystem::create_directories(path, error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot create " + path);
  if (made && chmod(path.c_str(), mode) != 0) return ErrnoStatus("cannot set the mode of " + path);
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> ListDirectory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    names.push_back(entry->path().filename());
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot list " + path);
  std::ranges::sort(names);
  return names;
}

}  // namespace rocprofd

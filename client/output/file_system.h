// The steps of putting a file in its place, on local and network file systems.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "base/status.h"

namespace rocprofd::output {

using Path = std::filesystem::path;

// Tells one state of one file from any other.
struct FileVersion {
  dev_t device = 0;
  ino_t inode = 0;
  off_t size = 0;
  int64_t modified_ns = 0;

  bool IsSameFileAs(const FileVersion& other) const {
    return device == other.device && inode == other.inode;
  }
  bool operator==(const FileVersion&) const = default;
};

// Returns nothing if there is no such file. Symbolic links are followed.
std::optional<FileVersion> VersionOf(const Path& path);
std::optional<FileVersion> VersionOf(int fd);

// Returns the folder that has `path`, which is "." for a bare name.
Path FolderOf(const Path& path);

// Returns where the symbolic links at the end of `path` lead, even if nothing is there yet. It
// stops at a link that stands for a descriptor of ours, as /dev/stdout does.
Path FollowLinks(Path path);
// Returns the descriptor that a result of FollowLinks() stands for, if any.
std::optional<int> DescriptorNamedBy(const Path& path);

// Returns a name that marks a file or folder as ours and unfinished, and that nobody else will
// choose.
std::string DraftName();

// Returns an errno, which is EEXIST if `to` is taken, or 0.
int RenameUnlessTaken(const Path& from, const Path& to);

// Appends all of the file `from` to `to`.
absl::Status CopyContents(int from, int to);

// Waits for the disk, which may only now say that it is full. Pipes and devices pass.
absl::Status Sync(int fd);
// Makes the names in a folder last, where its file system can.
void SyncFolder(const Path& folder);

// Returns the file's first `count` bytes, or fewer if it is shorter.
std::string BeginningOf(int fd, size_t count);

}  // namespace rocprofd::output

// One file of a session's blocks. Once it has been discarded, the file is removed when nothing
// refers to it any more. The log and its readers share it, on any thread.
#pragma once

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <string>

#include "base/files.h"

namespace rocprofd::daemon {

class Segment {
 public:
  // Names sort by lane, and then by offset.
  static std::string NameOf(size_t lane, uint64_t first_offset) {
    return fmt::format("{:02}-{:016x}{}", lane, first_offset, kSuffix);
  }
  static constexpr std::string_view kSuffix = ".blocks";

  explicit Segment(std::string path) : path_(std::move(path)) {}
  ~Segment() {
    if (is_discarded_) unlink(path_.c_str());
  }

  const std::string& path() const { return path_; }
  uint64_t size() const { return size_; }
  void Discard() { is_discarded_ = true; }

  // Opens the file each time: a daemon may have thousands, and blocks are large.
  absl::Status Append(std::string_view block) {
    ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path_, O_WRONLY | O_CREAT, 0600));
    lseek(fd.get(), size_, SEEK_SET);  // This writes over whatever a failed write has left.
    RETURN_IF_ERROR(WithContext(WriteAll(fd.get(), block), path_));
    size_ += block.size();
    return absl::OkStatus();
  }

 private:
  const std::string path_;
  uint64_t size_ = 0;
  std::atomic<bool> is_discarded_ = false;
};

// The file of a session's v1::StoredSession, framed as one block of this type.
inline constexpr char kStateFileName[] = "session";
inline constexpr uint16_t kStateBlock = 0x1f0;

}  // namespace rocprofd::daemon

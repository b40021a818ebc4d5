#include "client/export/output_file.h"

#include <fcntl.h>

#include "base/files.h"

namespace rocprofd::exporters {

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  absl::StatusOr<UniqueFd> fd = OpenFile(path_, O_WRONLY | O_CREAT | O_TRUNC);
  status_ = fd.status();
  if (fd.ok()) fd_ = *std::move(fd);
}

OutputFile::OutputFile(const output::StagedFile& staged)
    : path_(staged.name()), fd_(fcntl(staged.fd(), F_DUPFD_CLOEXEC, 0)) {
  if (!fd_) status_ = ErrnoStatus(path_ + ": cannot write");
}

void OutputFile::Flush() {
  if (status_.ok()) {
    status_ = WithContext(WriteAll(fd_.get(), {buffer_.data(), buffer_.size()}), path_);
  }
  buffer_.clear();
}

absl::Status OutputFile::Close() {
  Flush();
  // A network file system may not report a full disk until now.
  if (status_.ok() && close(fd_.Release()) != 0) status_ = ErrnoStatus(path_ + ": cannot write");
  return status_;
}

}  // namespace rocprofd::exporters

#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "base/status.h"
#include "base/unique_fd.h"

namespace rocprofd::exporters {

// A buffered file. The first error sticks, so a writer checks once for each record.
class OutputFile {
 public:
  explicit OutputFile(std::string path);

  fmt::memory_buffer& buffer() { return buffer_; }
  void Append(std::string_view text) { buffer_.append(text); }
  void Append(uint64_t number) {
    const fmt::format_int digits(number);
    Append({digits.data(), digits.size()});
  }

  // Writes the buffer if it is full.
  const absl::Status& Commit() {
    if (buffer_.size() >= kBufferBytes) Flush();
    return status_;
  }
  absl::Status Close();

 private:
  static constexpr size_t kBufferBytes = 256 << 10;

  void Flush();

  const std::string path_;
  UniqueFd fd_;
  absl::Status status_;
  fmt::memory_buffer buffer_;
};

// Makes its parents too. Like the files in it, it has the mode that the user's umask allows.
absl::Status MakeOutputFolder(const std::string& path);

}  // namespace rocprofd::exporters

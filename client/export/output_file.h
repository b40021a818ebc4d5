// A buffered file. The first error sticks, so a writer checks once for each record. The export that
// makes it owns it, and writes it from one thread.
#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "base/status.h"
#include "base/unique_fd.h"
#include "client/output/staged_file.h"

namespace rocprofd::exporters {

class OutputFile {
 public:
  // Creates a file in a draft folder.
  explicit OutputFile(std::string path);
  // `staged` has begun, and is the caller's to publish.
  explicit OutputFile(const output::StagedFile& staged);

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

}  // namespace rocprofd::exporters

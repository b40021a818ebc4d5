#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace rocprofd::agent {

// The ELF file of a loaded code object, as it was when loaded. The application may free or delete
// it at once, so small files and those from memory are copied; large ones are only remembered.
class CodeImage {
 public:
  // `uri` is the loader's, and `memory` is where it read the file. Null if it cannot be kept.
  static std::shared_ptr<const CodeImage> Keep(const std::string& uri, const void* memory,
                                               uint64_t size);
  ~CodeImage();

  uint64_t size() const { return size_; }
  // False if the file has changed or gone.
  bool Read(uint64_t offset, std::span<char> into) const;

 private:
  bool Remember(const std::string& uri);
  bool Copy(const void* memory);

  uint64_t size_ = 0;
  std::string copy_;
  std::string path_;
  uint64_t offset_in_file_ = 0;
  struct stat file_ = {};
};

}  // namespace rocprofd::agent

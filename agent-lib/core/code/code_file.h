// The ELF file of a loaded code object, put together for reading when a session wants it. The
// CodeSender owns it, under its lock.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "agent-lib/core/code/code_origin.h"

namespace rocprofd::agent {

class CodeFile {
 public:
  // `loaded` is the loader's copy of the segments, and `first_address` is where in the ELF file's
  // address space that begins. Returns null if neither it nor the file on disk is of use.
  static std::unique_ptr<CodeFile> Open(const CodeOrigin& origin, std::string_view loaded,
                                        uint64_t first_address);

  uint64_t size() const { return size_; }
  uint64_t held_bytes() const { return held_.size(); }
  // Returns false if it is read from disk, and has changed there.
  bool Read(uint64_t offset, std::span<char> into) const;
  // Copies the bytes, for code that is about to be unloaded. Returns false if there is no memory
  // for that.
  bool CopyFromLoader() noexcept;

 private:
  struct Piece {
    uint64_t offset;
    std::string_view bytes;
  };

  bool Assemble(const CodeOrigin& origin, std::string_view loaded, uint64_t first_address);

  uint64_t size_ = 0;
  std::optional<FileRange> on_disk_;
  std::vector<Piece> pieces_;  // A later piece covers an earlier one, and gaps are zeros.
  Elf64_Ehdr header_ = {};
  std::string held_;  // The tail, or after CopyFromLoader() everything.
};

}  // namespace rocprofd::agent

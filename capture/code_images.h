// The ELF files of code objects in a capture. Equal files are stored once, whoever loaded them.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/status.h"

namespace rocprofd::capture {

class CaptureReader;

inline constexpr uint16_t kCodePieceBlock = 0x110;  // v1::CodePiece

// Returns the value for v1::CodePiece::zstd.
std::string CompressCodePiece(std::string_view bytes);

// CodeImages keeps the files compressed, since a program loads far more code than it runs. Whoever
// reads it owns it, and its const functions serve any thread.
class CodeImages {
 public:
  static absl::StatusOr<CodeImages> Read(CaptureReader& reader);

  // Returns an id that equal files of one capture share, or 0 if the capture lacks the file.
  uint64_t ContentOf(uint64_t process_key, uint32_t code_object_id) const;
  absl::StatusOr<std::string> Bytes(uint64_t content_id) const;

 private:
  struct Content {
    uint64_t size = 0;
    std::string frames;
  };

  std::map<std::pair<uint64_t, uint32_t>, uint64_t> content_ids_;
  std::map<uint64_t, Content> contents_;
};

}  // namespace rocprofd::capture

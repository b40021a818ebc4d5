#include "capture/code_images.h"

#include <zstd.h>

#include <algorithm>

#include "base/units.h"
#include "capture/capture_reader.h"
#include "rocprofd/abi/pc_sampling.h"

namespace rocprofd::capture {
namespace {

// No real file compresses so well, and a false claim gets no more memory than this.
constexpr uint64_t kMaxExpansion = 1024;

}  // namespace

std::string CompressCodePiece(std::string_view bytes) {
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size = ZSTD_compress(frame.data(), frame.size(), bytes.data(), bytes.size(), 1);
  return frame.substr(0, ZSTD_isError(size) ? 0 : size);
}

absl::StatusOr<CodeImages> CodeImages::Read(CaptureReader& reader) {
  CodeImages images;
  RETURN_IF_ERROR(reader.ReadBlocks(kCodePieceBlock, [&](const Block& block) {
    v1::CodePiece piece;
    if (!ParsePayload(block, piece).ok() || piece.size() > abi::kMaxCodeObjectBytes) {
      return absl::DataLossError("the capture has a damaged code object; fetch it again");
    }
    images.content_ids_[{block.header.process_key, piece.code_object_id()}] = piece.content_id();
    Content& content = images.contents_[piece.content_id()];
    content.size = piece.size();
    content.frames += piece.zstd();
    return absl::OkStatus();
  }));
  return images;
}

uint64_t CodeImages::ContentOf(uint64_t process_key, uint32_t code_object_id) const {
  const auto found = content_ids_.find({process_key, code_object_id});
  return found == content_ids_.end() ? 0 : found->second;
}

absl::StatusOr<std::string> CodeImages::Bytes(uint64_t content_id) const {
  const auto found = contents_.find(content_id);
  if (found == contents_.end()) {
    return absl::NotFoundError(
        "the capture lacks its bytes: its file had changed or gone, or the session ended before "
        "they were sent");
  }
  const auto& [size, frames] = found->second;
  std::string bytes(std::min(size, kMB + kMaxExpansion * frames.size()), '\0');
  if (ZSTD_decompress(bytes.data(), bytes.size(), frames.data(), frames.size()) != size) {
    return absl::DataLossError("the capture has only part of its bytes");
  }
  return bytes;
}

}  // namespace rocprofd::capture

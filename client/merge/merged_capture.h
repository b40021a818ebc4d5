// Turns the blocks of several nodes into those of one capture, as they arrive. Readers ask for no
// order between processes, so no node waits for another and nothing is held back.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "capture/block.h"
#include "client/merge/node_part.h"

namespace rocprofd::merge {

// Parses the first block from the first bytes of a fetch.
absl::StatusOr<v1::CaptureStart> ParseCaptureStart(std::string_view bytes_untrusted);

// Returns the file's header and its first block, which precede the nodes' blocks.
std::string MergedBeginning(std::span<const NodePart> parts, const v1::Session& session);

// Rewrites one node's blocks in the capture's terms, and widens the node's span. The thread that
// reads that node owns it.
class BlockTranslator {
 public:
  explicit BlockTranslator(NodePart& part) : part_(part) {}

  // Takes the data of each response of a fetch from offset 0. The result is valid until the next
  // call.
  absl::StatusOr<std::string_view> Translate(std::string_view bytes_untrusted);
  // Takes each block of a file instead.
  absl::StatusOr<std::string_view> Translate(const capture::Block& block);

 private:
  absl::Status AddBlock(const capture::Block& block);
  absl::Status AddRecords(const capture::Schema& schema, const capture::Block& block);

  NodePart& part_;
  bool has_begun_ = false;
  capture::ColumnDecoder decoder_;
  capture::ColumnEncoder encoder_;
  capture::RecordList records_;
  std::string blocks_;
};

}  // namespace rocprofd::merge

// The framing of a capture: a file header, and then blocks. A block has the same bytes in a
// session's buffer, on the wire and in a file. docs/capture-format.md describes both.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "capture/column_codec.h"

namespace google::protobuf {
class MessageLite;
}

namespace rocprofd::capture {

inline constexpr uint32_t kFormatVersion = 1;
inline constexpr size_t kFileHeaderBytes = 16;
inline constexpr size_t kMaxPayloadBytes = 16 << 20;

// A block's type is a rocprofd_kind_t, or one of the constants below, for a block whose payload is
// a protobuf message.
inline constexpr uint16_t kStartBlock = 0x100;    // v1::CaptureStart
inline constexpr uint16_t kProcessBlock = 0x101;  // v1::Process
inline constexpr uint16_t kEndBlock = 0x102;      // v1::Session

struct BlockHeader {
  char magic[4];
  uint16_t type;
  uint16_t reserved;
  uint32_t payload_size;
  uint32_t record_count;
  // Where the block lies among all that its session ever stored. A fetch resumes from here.
  uint64_t offset;
  uint64_t process_key;
  uint64_t payload_checksum;
  // The header has a checksum of its own, so that a damaged size is not taken for the end of the
  // file.
  uint64_t header_checksum;

  size_t block_size() const { return sizeof(BlockHeader) + payload_size; }
};
static_assert(sizeof(BlockHeader) == 48);

// A checked block. It points into the bytes that it was parsed from.
struct Block {
  BlockHeader header;
  std::string_view payload;
};

std::string FileHeader();
absl::Status CheckFileHeader(std::string_view bytes);

// A new block has the `offset` 0.
std::string MakeRecordBlock(ColumnEncoder& encoder, const Schema& schema, uint64_t process_key,
                            const RecordList& records);
std::string MakeMessageBlock(uint16_t type, uint64_t process_key,
                             const google::protobuf::MessageLite& message);

// HeaderOf() and SetOffset() check nothing, so they are only for blocks that we made ourselves.
BlockHeader HeaderOf(std::string_view block);
void SetOffset(std::string& block, uint64_t offset);

absl::StatusOr<BlockHeader> ParseBlockHeader(std::string_view bytes_untrusted);

// Removes one whole block from the front of `bytes_untrusted`.
absl::StatusOr<Block> TakeBlock(std::string_view& bytes_untrusted);

// Reads the message of a block that MakeMessageBlock() made.
absl::Status ParsePayload(const Block& block, google::protobuf::MessageLite& message);

}  // namespace rocprofd::capture

#include "capture/block.h"

#include <fmt/core.h>
#include <google/protobuf/message_lite.h>
#include <xxhash.h>

#include <cstddef>
#include <cstring>

namespace rocprofd::capture {
namespace {

// As in PNG, the high bit and the CRLF show a transfer that treated the file as text.
constexpr std::string_view kFileMagic = "\x89ROCAP\r\n";
constexpr std::string_view kBlockMagic = "RBLK";

uint64_t Checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

uint64_t Checksum(const BlockHeader& header) {
  return XXH3_64bits(&header, offsetof(BlockHeader, header_checksum));
}

void StoreHeader(BlockHeader header, std::string& block) {
  header.header_checksum = Checksum(header);
  std::memcpy(block.data(), &header, sizeof header);
}

// `block` has room for the header, and then the payload.
std::string Framed(std::string block, uint16_t type, uint64_t process_key, size_t record_count) {
  const std::string_view payload = std::string_view(block).substr(sizeof(BlockHeader));
  BlockHeader header{.type = type,
                     .payload_size = static_cast<uint32_t>(payload.size()),
                     .record_count = static_cast<uint32_t>(record_count),
                     .process_key = process_key,
                     .payload_checksum = Checksum(payload)};
  kBlockMagic.copy(header.magic, sizeof header.magic);
  StoreHeader(header, block);
  return block;
}

}  // namespace

std::string FileHeader() {
  std::string header(kFileMagic);
  header.resize(kFileHeaderBytes);
  std::memcpy(header.data() + kFileMagic.size(), &kFormatVersion, sizeof kFormatVersion);
  return header;
}

absl::Status CheckFileHeader(std::string_view bytes) {
  if (bytes.empty()) return absl::DataLossError("the file is empty");
  if (!bytes.starts_with(kFileMagic.substr(0, bytes.size()))) {
    const bool converted = bytes.substr(0, kFileMagic.size()).find("ROCAP") != bytes.npos;
    return absl::FailedPreconditionError(
        converted ? "the capture was altered by a transfer as text; copy it again as binary"
                  : "this is not a rocprofd capture; make one with `rocprofctl run -o FILE`");
  }
  if (bytes.size() < kFileHeaderBytes) return absl::DataLossError("the file is cut in its header");
  uint32_t version = 0;
  std::memcpy(&version, bytes.data() + kFileMagic.size(), sizeof version);
  if (version == 0 || version > kFormatVersion) {
    return absl::UnimplementedError(fmt::format(
        "the capture has format version {}, and this build reads up to {}; upgrade rocprofd",
        version, kFormatVersion));
  }
  return absl::OkStatus();
}

std::string MakeRecordBlock(ColumnEncoder& encoder, const Schema& schema, uint64_t process_key,
                            const RecordList& records) {
  std::string block(sizeof(BlockHeader), '\0');
  encoder.Encode(schema, records, block);
  return Framed(std::move(block), schema.kind, process_key, records.count());
}

std::string MakeMessageBlock(uint16_t type, uint64_t process_key,
                             const google::protobuf::MessageLite& message) {
  std::string block(sizeof(BlockHeader), '\0');
  message.AppendToString(&block);
  return Framed(std::move(block), type, process_key, 0);
}

BlockHeader HeaderOf(std::string_view block) {
  BlockHeader header;
  std::memcpy(&header, block.data(), sizeof header);
  return header;
}

void SetOffset(std::string& block, uint64_t offset) {
  BlockHeader header = HeaderOf(block);
  header.offset = offset;
  StoreHeader(header, block);
}

absl::StatusOr<BlockHeader> ParseBlockHeader(std::string_view bytes_untrusted) {
  if (bytes_untrusted.size() < sizeof(BlockHeader)) return absl::DataLossError("its header is cut");
  const BlockHeader header = HeaderOf(bytes_untrusted);
  if (!bytes_untrusted.starts_with(kBlockMagic) || header.header_checksum != Checksum(header)) {
    return absl::DataLossError("its header's checksum is wrong");
  }
  if (header.payload_size > kMaxPayloadBytes) {
    return absl::DataLossError(fmt::format("it claims {} bytes, and the limit is {}",
                                           header.payload_size, kMaxPayloadBytes));
  }
  return header;
}

absl::StatusOr<Block> TakeBlock(std::string_view& bytes_untrusted) {
  ASSIGN_OR_RETURN(const BlockHeader header, ParseBlockHeader(bytes_untrusted));
  if (bytes_untrusted.size() < header.block_size()) return absl::DataLossError("it is cut");
  const std::string_view payload = bytes_untrusted.substr(sizeof header, header.payload_size);
  if (header.payload_checksum != Checksum(payload)) {
    return absl::DataLossError("its checksum is wrong");
  }
  bytes_untrusted.remove_prefix(header.block_size());
  return Block{header, payload};
}

absl::Status ParsePayload(const Block& block, google::protobuf::MessageLite& message) {
  if (message.ParseFromArray(block.payload.data(), block.payload.size())) return absl::OkStatus();
  return absl::DataLossError("it does not hold a valid " + message.GetTypeName());
}

}  // namespace rocprofd::capture

#include "daemon/api/record_stream.h"

#include <utility>

#include "base/units.h"
#include "daemon/api/record_messages.h"

namespace rocprofd::daemon {
namespace {

// A response has less than this from earlier blocks, and then a part and its last record.
constexpr size_t kPartBytes = 256 * kKB;

}  // namespace

RecordStream::RecordStream(uint64_t offset, Send send)
    : first_offset_(offset), send_(send), expects_file_header_(offset == 0) {}

absl::Status RecordStream::Recall(std::string_view blocks) {
  while (!blocks.empty()) {
    ASSIGN_OR_RETURN(const capture::Block block, capture::TakeBlock(blocks));
    RETURN_IF_ERROR(decoder_.Decode(block, /*wanted=*/0).status());
  }
  return absl::OkStatus();
}

absl::Status RecordStream::Forward(const v1::FetchBlocksResponse& blocks) {
  response_.set_dropped(blocks.dropped());
  response_.set_missed(blocks.missed());
  std::string_view bytes = blocks.data();
  if (std::exchange(expects_file_header_, false)) bytes.remove_prefix(capture::kFileHeaderBytes);
  while (!bytes.empty()) {
    ASSIGN_OR_RETURN(const capture::Block block, capture::TakeBlock(bytes));
    ASSIGN_OR_RETURN(const std::optional<capture::Batch> batch, decoder_.Decode(block));
    if (batch) RETURN_IF_ERROR(Add(block.header, *batch));
  }
  if (blocks.has_session()) *response_.mutable_session() = blocks.session();
  return SendUpTo(blocks.next_offset());
}

absl::Status RecordStream::Add(const capture::BlockHeader& header, const capture::Batch& batch) {
  if (response_bytes_ >= kPartBytes) RETURN_IF_ERROR(SendUpTo(header.offset));
  // Should a block have more parts than bytes, the rest share its last offset.
  const uint64_t last_offset = header.offset + header.block_size() - 1;
  uint64_t part_offset = header.offset;
  size_t part_bytes = 0;
  for (const rocprofd_record_t& record : batch.records) {
    if (part_bytes >= kPartBytes) {
      part_bytes = 0;
      part_offset = std::min(part_offset + 1, last_offset);
      if (response_bytes_ != 0) RETURN_IF_ERROR(SendUpTo(part_offset));
    }
    v1::Record& message = *response_.add_records();
    ToMessage(record, batch.catalog, message);
    const size_t bytes = message.ByteSizeLong();
    part_bytes += bytes;
    if (part_offset < first_offset_) {
      response_.mutable_records()->RemoveLast();
    } else {
      response_bytes_ += bytes;
    }
  }
  return absl::OkStatus();
}

absl::Status RecordStream::SendUpTo(uint64_t next_offset) {
  response_.set_next_offset(std::max(next_offset, first_offset_));
  RETURN_IF_ERROR(send_(response_));
  response_.clear_records();
  response_bytes_ = 0;
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon

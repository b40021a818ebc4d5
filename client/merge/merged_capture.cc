#include "client/merge/merged_capture.h"

#include <algorithm>
#include <utility>

#include "client/merge/merged_session.h"

namespace rocprofd::merge {
namespace {

absl::Status TakeFileHeader(std::string_view& bytes) {
  RETURN_IF_ERROR(capture::CheckFileHeader(bytes));
  bytes.remove_prefix(capture::kFileHeaderBytes);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::CaptureStart> ParseCaptureStart(std::string_view bytes_untrusted) {
  RETURN_IF_ERROR(TakeFileHeader(bytes_untrusted));
  const absl::StatusOr<capture::Block> block = capture::TakeBlock(bytes_untrusted);
  v1::CaptureStart start;
  if (block.ok() && block->header.type == capture::kStartBlock &&
      capture::ParsePayload(*block, start).ok())
    return start;
  return absl::DataLossError("the first block of its session is damaged");
}

std::string MergedBeginning(std::span<const NodePart> parts, const v1::Session& session) {
  v1::CaptureStart start;
  *start.mutable_node() = MergeNodes(parts);
  *start.mutable_session() = session;
  return capture::FileHeader() + capture::MakeMessageBlock(capture::kStartBlock, 0, start);
}

absl::StatusOr<std::string_view> BlockTranslator::Translate(std::string_view bytes_untrusted) {
  if (!std::exchange(has_begun_, true)) RETURN_IF_ERROR(TakeFileHeader(bytes_untrusted));
  blocks_.clear();
  while (!bytes_untrusted.empty()) {
    const absl::StatusOr<capture::Block> block = capture::TakeBlock(bytes_untrusted);
    RETURN_IF_ERROR(
        WithContext(block.ok() ? AddBlock(*block) : block.status(), "cannot merge a block"));
  }
  return blocks_;
}

absl::StatusOr<std::string_view> BlockTranslator::Translate(const capture::Block& block) {
  blocks_.clear();
  RETURN_IF_ERROR(WithContext(AddBlock(block), "cannot merge a block"));
  return blocks_;
}

absl::Status BlockTranslator::AddBlock(const capture::Block& block) {
  const capture::BlockHeader& header = block.header;
  if (const capture::Schema* schema = capture::FindSchema(header.type))
    return AddRecords(*schema, block);
  if (header.type == capture::kProcessBlock) {
    v1::Process process;
    RETURN_IF_ERROR(capture::ParsePayload(block, process));
    part_.Translate(process);
    blocks_ += capture::MakeMessageBlock(header.type, header.process_key, process);
  } else if (header.record_count != 0) {
    return absl::UnimplementedError("its kind of record is new; upgrade rocprofctl");
  } else if (header.type != capture::kStartBlock && header.type != capture::kEndBlock) {
    // The block is copied as it is, since process keys and the ids of code are hashes that differ
    // between nodes.
    blocks_.append(block.payload.data() - sizeof header, header.block_size());
  }
  return absl::OkStatus();
}

absl::Status BlockTranslator::AddRecords(const capture::Schema& schema,
                                         const capture::Block& block) {
  RETURN_IF_ERROR(decoder_.Decode(schema, block.header.record_count, block.payload, records_));
  const auto times = capture::FieldsWithRole(schema.kind, capture::Role::kTime);
  const auto gpu_ids = capture::FieldsWithRole(schema.kind, capture::Role::kGpu);
  const bool are_events = abi::IsEventKind(schema.kind);
  for (const rocprofd_record_t& decoded : records_) {
    auto& record = const_cast<rocprofd_record_t&>(decoded);
    if (are_events && record.start_ns != 0) {
      part_.span.Include(record.start_ns);
      part_.span.Include(std::max(record.start_ns, record.end_ns));
    }
    record.start_ns = part_.Time(record.start_ns);
    record.end_ns = part_.Time(record.end_ns);
    for (const capture::Field& field : times) field.Write(part_.Time(field.Read(record)), record);
    for (const capture::Field& field : gpu_ids)
      field.Write(part_.GpuId(field.Read(record)), record);
  }
  blocks_ += capture::MakeRecordBlock(encoder_, schema, block.header.process_key, records_);
  return absl::OkStatus();
}

}  // namespace rocprofd::merge

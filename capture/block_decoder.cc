#include "capture/block_decoder.h"

namespace rocprofd::capture {

absl::StatusOr<std::optional<Batch>> BlockDecoder::Decode(const Block& block, abi::KindSet wanted) {
  const Schema* schema = FindSchema(block.header.type);
  if (schema == nullptr) {
    RETURN_IF_ERROR(DecodeMessage(block));
    return std::nullopt;
  }
  const bool is_wanted = wanted & abi::KindBit(schema->kind);
  const bool is_catalog = !abi::IsEventKind(schema->kind);
  if (!is_wanted && !is_catalog) return std::nullopt;

  ASSIGN_OR_RETURN(ProcessCatalog* const catalog, OwnerOf(*schema, block.header.process_key));
  RETURN_IF_ERROR(columns_.Decode(*schema, block.header.record_count, block.payload, records_));
  if (is_catalog) {
    for (const rocprofd_record_t& record : records_) catalog->Add(record);
  }
  if (!is_wanted) return std::nullopt;
  return Batch{*catalog, schema->kind, records_};
}

absl::StatusOr<ProcessCatalog*> BlockDecoder::OwnerOf(const Schema& schema, uint64_t process_key) {
  if (schema.scope == Scope::kDevice) {
    if (process_key == kNoProcess) return &no_process_;
    return absl::DataLossError("its records describe a GPU, and yet it names a process");
  }
  const auto process = processes_.find(process_key);
  if (process != processes_.end()) return &process->second;
  return absl::DataLossError("it belongs to a process that no earlier block describes");
}

absl::Status BlockDecoder::DecodeMessage(const Block& block) {
  switch (block.header.type) {
    case kStartBlock:
      return start_ ? absl::OkStatus() : ParsePayload(block, start_.emplace());
    case kEndBlock:
      return ParsePayload(block, end_.emplace());
    case kProcessBlock: {
      v1::Process process;
      RETURN_IF_ERROR(ParsePayload(block, process));
      processes_[block.header.process_key].set_process(std::move(process));
      return absl::OkStatus();
    }
    default:
      return absl::OkStatus();  // A later release may add types of block.
  }
}

}  // namespace rocprofd::capture

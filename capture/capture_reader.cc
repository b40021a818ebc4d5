#include "capture/capture_reader.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

namespace rocprofd::capture {
namespace {

// Release 0.1.0 listed an untraced queue, and yet called its session complete. Later releases
// report a gap if the queue was used.
bool HasUnreportedUntracedQueue(const ProcessCatalog& catalog) {
  const bool is_first_release = catalog.process().agent_version() == "0.1.0";
  return std::ranges::any_of(catalog.queues(), [&](const auto& queue) {
    const uint16_t status = queue.second.record.status;
    return status == ROCPROFD_QUEUE_UNTRACED_COOPERATIVE ||
           (is_first_release && status != ROCPROFD_QUEUE_TRACED);
  });
}

bool RecordsWork(const v1::Session& session) {
  const auto& kinds = session.config().trace().kinds();
  return kinds.empty() || std::ranges::any_of(kinds, IsWork);
}

}  // namespace

absl::StatusOr<std::unique_ptr<CaptureReader>> CaptureReader::Open(const std::string& path) {
  // The open does not block, so that a FIFO is refused below instead of waited for.
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_RDONLY | O_NONBLOCK));
  struct stat about;
  if (fstat(fd.get(), &about) != 0) return ErrnoStatus("cannot read " + path);
  if (!S_ISREG(about.st_mode)) {
    return absl::FailedPreconditionError(
        fmt::format("{} is {}, and a capture is a file", path,
                    S_ISDIR(about.st_mode) ? "a folder" : "a pipe or a device"));
  }
  char header[kFileHeaderBytes];
  const absl::StatusOr<size_t> got = ReadAt(fd.get(), 0, header);
  RETURN_IF_ERROR(WithContext(got.ok() ? CheckFileHeader({header, *got}) : got.status(), path));

  std::unique_ptr<CaptureReader> reader(new CaptureReader(path, std::move(fd), about.st_size));
  RETURN_IF_ERROR(reader->ScanBlocks());
  if (!reader->decoder_.start()) {
    return absl::DataLossError(path + ": the file is cut before the end of its first block");
  }
  reader->CheckCompleteness();
  return reader;
}

absl::Status CaptureReader::Read(abi::KindSet wanted,
                                 absl::FunctionRef<absl::Status(const Batch&)> visit) {
  return ForEachHeader([&](const BlockHeader& header, uint64_t position) -> absl::Status {
    if (header.type >= abi::kMaxKinds || !(wanted & abi::KindBit(header.type))) {
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::optional<Batch> batch, DecodeAt(position, header, wanted));
    return batch ? visit(*batch) : absl::OkStatus();
  });
}

absl::StatusOr<std::vector<BlockPlace>> CaptureReader::IndexEvents() {
  std::vector<BlockPlace> places;
  RETURN_IF_ERROR(ForEachHeader([&](const BlockHeader& header, uint64_t position) -> absl::Status {
    const Schema* schema = FindSchema(header.type);
    if (schema == nullptr || !abi::IsEventKind(schema->kind)) return absl::OkStatus();
    if (schema->scope == Scope::kDevice ? header.process_key != kNoProcess
                                        : !processes().contains(header.process_key)) {
      return Damaged(position, absl::DataLossError("no block describes its process"));
    }
    ASSIGN_OR_RETURN(const Block block, BlockAt(position, header.block_size()));
    const absl::StatusOr<TimeSpan> span =
        columns_.DecodeSpan(*schema, header.record_count, block.payload);
    if (!span.ok()) return Damaged(position, span.status());
    places.push_back({position, header.process_key, *span,
                      static_cast<uint32_t>(header.block_size()), schema->kind,
                      header.record_count});
    return absl::OkStatus();
  }));
  return places;
}

absl::Status CaptureReader::ReadEvents(const BlockPlace& place, RecordList& records,
                                       Details details) {
  ASSIGN_OR_RETURN(const Block block, BlockAt(place.position, place.size));
  const absl::Status decoded = columns_.Decode(*FindSchema(place.kind), block.header.record_count,
                                               block.payload, records, details);
  return decoded.ok() ? decoded : Damaged(place.position, decoded);
}

absl::Status CaptureReader::ReadGpuIds(const BlockPlace& place, std::set<uint64_t>& gpu_ids) {
  ASSIGN_OR_RETURN(const Block block, BlockAt(place.position, place.size));
  for (const Field& field : FieldsWithRole(place.kind, Role::kGpu)) {
    const absl::Status decoded = columns_.DecodeDistinct(
        *FindSchema(place.kind), field, block.header.record_count, block.payload, gpu_ids);
    if (!decoded.ok()) return Damaged(place.position, decoded);
  }
  return absl::OkStatus();
}

absl::Status CaptureReader::ReadBlocks(std::optional<uint16_t> type,
                                       absl::FunctionRef<absl::Status(const Block&)> visit) {
  return ForEachHeader([&](const BlockHeader& header, uint64_t position) -> absl::Status {
    if (type && header.type != *type) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Block block, BlockAt(position, header.block_size()));
    return visit(block);
  });
}

uint64_t CaptureReader::event_count() const {
  uint64_t count = 0;
  for (unsigned kind = 0; kind < abi::kMaxEventKinds; ++kind) count += record_counts_[kind];
  return count;
}

// Checks every checksum, so that damage is found whichever kinds are read later.
absl::Status CaptureReader::ScanBlocks() {
  // The catalog stays in memory, so a small file must not stand for a huge one.
  constexpr uint64_t kMaxExpansion = 1024;
  uint64_t catalog_room = 32 * kMB + kMaxExpansion * size_;
  return ForEachHeader([&](const BlockHeader& header, uint64_t position) -> absl::Status {
    if (decoder_.end()) {
      return Damaged(position, absl::DataLossError("it follows the capture's last block"));
    }
    ASSIGN_OR_RETURN(const auto catalog, DecodeAt(position, header, ~EventKinds()));
    if (catalog && catalog->records.bytes() > catalog_room) {
      return Damaged(position, absl::DataLossError(fmt::format(
                                   "its names expand to over {} times the file", kMaxExpansion)));
    }
    if (catalog) catalog_room -= catalog->records.bytes();
    RETURN_IF_ERROR(CheckOrder(header, position));
    if (header.type < abi::kMaxKinds) record_counts_[header.type] += header.record_count;
    whole_blocks_end_ = position + header.block_size();
    if (header.type != kEndBlock) {
      resume_point_ = {whole_blocks_end_, header.offset + header.block_size()};
    }
    return absl::OkStatus();
  });
}

// Each block's offset is its place among its session's bytes, so it shows a missing or repeated
// block. That cannot be checked in a merged capture, which mixes several sessions, or for a block
// that no daemon stored, whose offset is 0.
absl::Status CaptureReader::CheckOrder(const BlockHeader& header, uint64_t position) {
  if (header.offset == 0 || !decoder_.start() || !decoder_.start()->session().nodes().empty())
    return absl::OkStatus();
  if (header.offset < next_offset_)
    return Damaged(position, absl::DataLossError("it is there twice, or out of order"));
  skips_blocks_ |= header.offset > next_offset_;
  next_offset_ = header.offset + header.block_size();
  return absl::OkStatus();
}

void CaptureReader::CheckCompleteness() {
  session_ = decoder_.end() ? *decoder_.end() : decoder_.start()->session();
  v1::Completeness& completeness = *session_.mutable_completeness();
  auto add_problem = [&](const std::string& problem) {
    completeness.set_complete(false);
    completeness.add_problems(problem);
  };
  uint64_t promised = 0;
  for (const v1::BufferStatus& buffer : session_.buffers()) promised += buffer.held();
  if (!decoder_.end()) {
    completeness.Clear();
    add_problem(fmt::format(
        "The file is cut off after byte {}, so later records and the count of drops are missing; "
        "fetch it again.",
        whole_blocks_end_));
  } else if (event_count() < promised) {
    add_problem(fmt::format("The file lacks {} that its session delivered; fetch it again.",
                            Counted(promised - event_count(), "record")));
  } else if (skips_blocks_ && event_count() == completeness.produced() &&
             std::ranges::none_of(session_.buffers(), &v1::BufferStatus::destroyed)) {
    add_problem("The file lacks a block of names or code; fetch it again.");
  } else if (!session_.nodes().empty() && completeness.complete() &&
             event_count() > completeness.delivered()) {
    add_problem("The file has more records than its session delivered; fetch it again.");
  }
  if (!RecordsWork(session_)) return;
  for (v1::ProcessAccount& account : *completeness.mutable_processes()) {
    const auto catalog = processes().find(account.process().key());
    if (catalog == processes().end() || !HasUnreportedUntracedQueue(catalog->second) ||
        std::ranges::count(account.gaps(), v1::GAP_UNTRACED_QUEUE) != 0) {
      continue;
    }
    account.add_gaps(v1::GAP_UNTRACED_QUEUE);
    add_problem(fmt::format(
        "Process {} ({}) had a queue that rocprofd 0.1.0 could not trace, so its work there is "
        "absent; record it again.",
        account.process().pid(), account.process().name()));
  }
}

absl::Status CaptureReader::ForEachHeader(
    absl::FunctionRef<absl::Status(const BlockHeader&, uint64_t)> visit) {
  for (uint64_t position = kFileHeaderBytes; position + sizeof(BlockHeader) <= size_;) {
    char bytes[sizeof(BlockHeader)];
    const absl::StatusOr<size_t> got = ReadAt(fd_.get(), position, bytes);
    RETURN_IF_ERROR(WithContext(got.status(), path_));
    const absl::StatusOr<BlockHeader> header = ParseBlockHeader({bytes, *got});
    if (!header.ok()) return Damaged(position, header.status());
    if (position + header->block_size() > size_) break;
    RETURN_IF_ERROR(visit(*header, position));
    position += header->block_size();
  }
  return absl::OkStatus();
}

absl::StatusOr<Block> CaptureReader::BlockAt(uint64_t position, size_t size) {
  bytes_.resize(size);
  const absl::StatusOr<size_t> got = ReadAt(fd_.get(), position, bytes_);
  RETURN_IF_ERROR(WithContext(got.status(), path_));
  std::string_view bytes(bytes_.data(), *got);
  absl::StatusOr<Block> block = TakeBlock(bytes);
  if (!block.ok()) return Damaged(position, block.status());
  return block;
}

absl::StatusOr<std::optional<Batch>> CaptureReader::DecodeAt(uint64_t position,
                                                             const BlockHeader& header,
                                                             abi::KindSet wanted) {
  ASSIGN_OR_RETURN(const Block block, BlockAt(position, header.block_size()));
  absl::StatusOr<std::optional<Batch>> batch = decoder_.Decode(block, wanted);
  if (!batch.ok()) return Damaged(position, batch.status());
  return batch;
}

absl::Status CaptureReader::Damaged(uint64_t position, const absl::Status& cause) const {
  return absl::DataLossError(fmt::format(
      "{}: the block at byte {} is damaged: {}; fetch the capture again, or keep what precedes it "
      "with `head -c {}`",
      path_, position, MessageOf(cause), position));
}

}  // namespace rocprofd::capture

#include "daemon/storage/recovery.h"

#include <absl/strings/numbers.h>
#include <sys/stat.h>

#include "capture/block.h"

namespace rocprofd::daemon {
namespace {

absl::StatusOr<v1::StoredSession> ReadState(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string file, ReadFile(path, 2 * capture::kMaxPayloadBytes));
  std::string_view bytes = file;
  const absl::StatusOr<capture::Block> block = capture::TakeBlock(bytes);
  if (!block.ok()) return absl::DataLossError(path + " is damaged: " + MessageOf(block.status()));
  v1::StoredSession state;
  if (block->header.type != kStateBlock ||
      !state.ParseFromArray(block->payload.data(), block->payload.size()) ||
      state.ranges_size() != state.session().config().buffers_size() ||
      state.ranges_size() != state.session().buffers_size()) {
    return absl::DataLossError(path + " does not describe a session");
  }
  return state;
}

// The blocks of names begin with the session's description, and have each of its processes.
absl::StatusOr<v1::StoredSession> RebuildState(const std::string& directory) {
  const std::string path =
      directory + "/" + Segment::NameOf(BlockLog::kCatalogLane, capture::kFileHeaderBytes);
  const std::string file = ReadFile(path, 4 * capture::kMaxPayloadBytes).value_or("");
  std::string_view bytes = file;
  absl::StatusOr<capture::Block> block = capture::TakeBlock(bytes);
  auto parse = [&](uint16_t type, google::protobuf::MessageLite& message) {
    return block.ok() && block->header.type == type &&
           message.ParseFromArray(block->payload.data(), block->payload.size());
  };
  v1::CaptureStart start;
  if (!parse(capture::kStartBlock, start))
    return absl::DataLossError("its state file and its first block are both damaged");
  v1::StoredSession state;
  // Which of its owner's containers it belongs to is lost, so none of them may see it.
  state.set_container("unknown");
  state.set_boot_id(start.node().boot_id());
  v1::Session& session = *state.mutable_session() = start.session();
  for (int i = 0; i < session.config().buffers_size(); ++i) {
    session.add_buffers();
    state.add_ranges();
  }
  while ((block = capture::TakeBlock(bytes)).ok()) {
    if (v1::Process process; parse(capture::kProcessBlock, process)) {
      process.clear_command();
      *session.mutable_completeness()->add_processes()->mutable_process() = process;
    }
  }
  return state;
}

// Reads only the headers. Whoever fetches the blocks checks the rest.
absl::Status AdoptSegment(const std::string& path, size_t lane, RecoveredSession& session) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenFile(path, O_RDONLY));
  struct stat about;
  if (fstat(fd.get(), &about) != 0) return ErrnoStatus("cannot read " + path);
  const v1::StoredSession::Range range =
      lane == BlockLog::kCatalogLane ? v1::StoredSession::Range() : session.state.ranges(lane - 1);

  std::shared_ptr<Segment> segment;
  for (uint64_t position = 0;;) {
    char bytes[sizeof(capture::BlockHeader)];
    ASSIGN_OR_RETURN(const size_t got, ReadAt(fd.get(), position, bytes));
    const absl::StatusOr<capture::BlockHeader> header = capture::ParseBlockHeader({bytes, got});
    if (!header.ok() || position + header->block_size() > static_cast<uint64_t>(about.st_size))
      break;
    if (header->offset >= range.begin() && (range.end() == 0 || header->offset < range.end())) {
      if (!segment) segment = std::make_shared<Segment>(path);
      session.log->Adopt(lane, {.offset = header->offset,
                                .size = static_cast<uint32_t>(header->block_size()),
                                .records = header->record_count,
                                .process_key = header->process_key,
                                .type = header->type,
                                .segment = segment,
                                .position = position});
      if (lane != BlockLog::kCatalogLane) {
        session.records[{header->process_key, header->type}] += header->record_count;
      }
    }
    position += header->block_size();
  }
  return absl::OkStatus();
}

}  // namespace

Tenant OwnerOf(const v1::StoredSession& state) {
  return {state.session().owner_uid(), state.container()};
}

absl::StatusOr<RecoveredSession> RecoverSession(const std::string& directory, Workers& disk) {
  RecoveredSession session;
  const absl::StatusOr<v1::StoredSession> stored = ReadState(directory + "/" + kStateFileName);
  session.was_rebuilt = absl::IsDataLoss(stored.status());
  ASSIGN_OR_RETURN(session.state, session.was_rebuilt ? RebuildState(directory) : stored);
  const size_t lanes = BlockLog::LaneOf(session.state.ranges_size());
  session.log = std::make_shared<BlockLog>(directory, std::vector<uint64_t>(lanes),
                                           disk.QueueNamed(OwnerOf(session.state).account()));
  for (int i = 0; i < session.state.ranges_size(); ++i) {
    session.log->AdoptEvictions(BlockLog::LaneOf(i), session.state.session().buffers(i).evicted(),
                                session.state.ranges(i).begin());
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(directory));
  for (const std::string& name : names) {
    size_t lane = 0;
    if (name.ends_with(Segment::kSuffix) &&
        absl::SimpleAtoi(name.substr(0, name.find('-')), &lane) && lane < lanes) {
      RETURN_IF_ERROR(AdoptSegment(fmt::format("{}/{}", directory, name), lane, session));
    }
  }
  return session;
}

}  // namespace rocprofd::daemon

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
  if (!block.ok()) return WithContext(block.status(), path + " is damaged");
  v1::StoredSession state;
  if (block->header.type != kStateBlock ||
      !state.ParseFromArray(block->payload.data(), block->payload.size()) ||
      state.ranges_size() != state.session().config().buffers_size() ||
      state.ranges_size() != state.session().buffers_size()) {
    return absl::DataLossError(path + " does not describe a session");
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

absl::StatusOr<RecoveredSession> RecoverSession(const std::string& directory, Worker& disk) {
  RecoveredSession session;
  ASSIGN_OR_RETURN(session.state, ReadState(directory + "/" + kStateFileName));
  const size_t lanes = BlockLog::LaneOf(session.state.ranges_size());
  session.log = std::make_shared<BlockLog>(directory, std::vector<uint64_t>(lanes), disk);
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

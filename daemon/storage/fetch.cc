#include "daemon/storage/fetch.h"

namespace rocprofd::daemon {

Fetch::Fetch(std::shared_ptr<BlockLog> log, Range range)
    : log_(std::move(log)), range_(std::move(range)), first_offset_(range_.offset) {
  if (!range_.limit) ++log_->subscribers;
}

Fetch::~Fetch() {
  if (!range_.limit) --log_->subscribers;
}

absl::StatusOr<bool> Fetch::Next(int timeout_ms, std::string& blocks) {
  FreeDelivered();
  std::optional<size_t> lane;
  if (range_.buffer) lane = BlockLog::LaneOf(*range_.buffer);
  if (range_.catalog_only) lane = BlockLog::kCatalogLane;
  ASSIGN_OR_RETURN(const BlockLog::Selection selection,
                   log_->Select(lane, range_.offset, range_.limit.value_or(~uint64_t{0}), dropped_,
                                range_.limit ? 0 : timeout_ms));
  RETURN_IF_ERROR(ReadAll(selection, blocks));
  for (const auto& [entry_lane, entry] : selection.entries) {
    if (entry_lane != BlockLog::kCatalogLane) Count(entry_lane, entry);
  }
  const bool news =
      selection.next_offset != range_.offset || selection.dropped != dropped_ || selection.is_last;
  range_.offset = selection.next_offset;
  dropped_ = selection.dropped;
  done_ = selection.is_last;
  return news;
}

uint64_t Fetch::missed() const {
  uint64_t total = 0;
  for (const auto& [lane, progress] : progress_) total += progress.missed;
  return total;
}

void Fetch::FitAccount(v1::Session& session) const {
  for (size_t i = 0; i < static_cast<size_t>(session.buffers_size()); ++i) {
    v1::BufferStatus& buffer = *session.mutable_buffers(i);
    const auto found = progress_.find(BlockLog::LaneOf(i));
    const Progress progress = found != progress_.end() ? found->second : Progress();
    if (first_offset_ == 0 || found != progress_.end() || range_.buffer.value_or(i) != i) {
      buffer.set_held(std::min(buffer.held(), progress.next_record - progress.missed));
    }
  }
}

void Fetch::FreeDelivered() {
  // Until a block has been sent, the offset is only the client's claim.
  if (range_.offset == first_offset_) return;
  for (const size_t buffer : range_.buffers_to_free) {
    log_->EvictBefore(BlockLog::LaneOf(buffer), range_.offset);
  }
}

void Fetch::Count(size_t lane, const BlockLog::Entry& entry) {
  const auto [found, is_first] = progress_.try_emplace(lane);
  Progress& progress = found->second;
  if (is_first) progress.next_record = log_->RecordsBefore(lane, first_offset_);
  progress.missed += entry.records_before - progress.next_record;
  progress.next_record = entry.records_before + entry.records;
}

// Blocks are a few KB each, so those that lie together on disk are read together.
absl::Status Fetch::ReadAll(const BlockLog::Selection& selection, std::string& blocks) {
  size_t total = 0;
  for (const auto& [lane, entry] : selection.entries) total += entry.size;
  blocks.resize(total);  // The string is not cleared first, or all of it would be zeroed.
  char* into = blocks.data();
  for (auto next = selection.entries.begin(); next != selection.entries.end();) {
    const BlockLog::Entry& first = next++->second;
    size_t size = first.size;
    while (next != selection.entries.end() && !first.bytes &&
           next->second.segment == first.segment &&
           next->second.position == first.position + size) {
      size += next++->second.size;
    }
    RETURN_IF_ERROR(Read(first, {into, size}));
    into += size;
  }
  return absl::OkStatus();
}

absl::Status Fetch::Read(const BlockLog::Entry& first, std::span<char> into) {
  if (first.bytes) {
    first.bytes->copy(into.data(), into.size());
    return absl::OkStatus();
  }
  if (first.segment->path() != open_path_) {
    ASSIGN_OR_RETURN(open_file_, OpenFile(first.segment->path(), O_RDONLY));
    open_path_ = first.segment->path();
  }
  ASSIGN_OR_RETURN(const size_t got, ReadAt(open_file_.get(), first.position, into));
  return got == into.size() ? absl::OkStatus()
                            : absl::DataLossError(open_path_ + " has been cut short");
}

}  // namespace rocprofd::daemon

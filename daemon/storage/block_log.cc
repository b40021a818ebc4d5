#include "daemon/storage/block_log.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <ranges>

#include "capture/block.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

// A selection of this size is still in the cache when the kernel copies it to the socket.
constexpr uint64_t kSelectionBytes = 512 << 10;
constexpr size_t kMaxRememberedEvictions = 2048;

template <typename Entries>
auto FirstFrom(Entries& entries, uint64_t offset) {
  return std::ranges::lower_bound(entries, offset, {}, &BlockLog::Entry::offset);
}

}  // namespace

absl::Status BlockLog::MakeDirectory(const std::string& directory) {
  RETURN_IF_ERROR(MakeDirectories(directory, 0700));
  // A full disk may still make directories.
  const std::string trial = directory + "/trial";
  absl::Status status = ReplaceFile(trial, "x");
  std::error_code harmless;
  std::filesystem::remove_all(status.ok() ? trial : directory, harmless);
  return status;
}

BlockLog::BlockLog(std::string directory, const std::vector<uint64_t>& segment_bytes,
                   Workers::Queue disk)
    : directory_(std::move(directory)),
      disk_(std::move(disk)),
      lanes_(segment_bytes.size()),
      end_(capture::kFileHeaderBytes) {
  for (size_t i = 0; i < lanes_.size(); ++i) lanes_[i].segment_bytes = segment_bytes[i];
}

void BlockLog::Append(size_t lane, std::string block) {
  const capture::BlockHeader header = capture::HeaderOf(block);
  const std::lock_guard lock(mutex_);
  capture::SetOffset(block, end_);
  AddLocked(lane, {.offset = end_,
                   .size = static_cast<uint32_t>(block.size()),
                   .records = header.record_count,
                   .process_key = header.process_key,
                   .type = header.type,
                   .bytes = std::make_shared<const std::string>(std::move(block))});
  ScheduleWriteLocked();
}

void BlockLog::Adopt(size_t lane, Entry entry) {
  const std::lock_guard lock(mutex_);
  lanes_[lane].written = entry.offset + entry.size;
  AddLocked(lane, std::move(entry));
}

void BlockLog::AdoptEvictions(size_t lane, uint64_t records, uint64_t offset) {
  const std::lock_guard lock(mutex_);
  lanes_[lane].usage.evicted = records;
  lanes_[lane].evictions = {{offset, records}};
}

void BlockLog::AddLocked(size_t lane, Entry entry) {
  Usage& usage = lanes_[lane].usage;
  entry.records_before = usage.held + usage.evicted;
  usage.bytes += entry.size;
  usage.held += entry.records;
  ++usage.blocks;
  if (entry.bytes) usage.unwritten_bytes += entry.size;
  end_ = std::max(end_, entry.offset + entry.size);
  lanes_[lane].entries.push_back(std::move(entry));
}

void BlockLog::EvictDownTo(size_t lane, uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  while (lanes_[lane].usage.bytes > bytes) EvictOldest(lanes_[lane]);
}

void BlockLog::EvictBefore(size_t lane, uint64_t offset) {
  const std::lock_guard lock(mutex_);
  const std::deque<Entry>& entries = lanes_[lane].entries;
  while (!entries.empty() && entries.front().offset < offset) EvictOldest(lanes_[lane]);
}

void BlockLog::EvictOldest(Lane& lane) {
  Entry oldest = std::move(lane.entries.front());
  Forget(lane, oldest);
  lane.usage.evicted += oldest.records;
  lane.begin = oldest.offset + oldest.size;
  lane.entries.pop_front();
  // Letting go of a file's last block removes the file, which is the disk worker's job.
  if (oldest.segment && (lane.entries.empty() || lane.entries.front().segment != oldest.segment)) {
    disk_([self = shared_from_this(), &lane, segment = std::move(oldest.segment)] {
      self->DiscardIfUnused(lane, segment);
    });
  }
  if (lane.evictions.size() == kMaxRememberedEvictions) {  // Every second of the older half goes.
    std::erase_if(lane.evictions, [index = size_t{0}](const Eviction&) mutable {
      ++index;
      return index % 2 == 1 && index < kMaxRememberedEvictions / 2;
    });
  }
  lane.evictions.push_back({lane.begin, lane.usage.evicted});
}

// The worker may have appended to the file since its last block was evicted.
void BlockLog::DiscardIfUnused(Lane& lane, const std::shared_ptr<Segment>& segment) {
  const std::lock_guard lock(mutex_);
  if (!lane.entries.empty() && lane.entries.front().segment == segment) return;
  segment->Discard();
  if (lane.segment == segment) lane.segment = nullptr;
}

void BlockLog::Forget(Lane& lane, const Entry& entry) {
  lane.usage.bytes -= entry.size;
  lane.usage.held -= entry.records;
  --lane.usage.blocks;
  if (entry.bytes) lane.usage.unwritten_bytes -= entry.size;
}

uint64_t BlockLog::Publish(size_t lane, uint64_t dropped) {
  const std::lock_guard lock(mutex_);
  lanes_[lane].published = end_;
  lanes_[lane].dropped = dropped;
  changed_.notify_all();
  return lanes_[lane].published;
}

std::vector<BlockLog::Entry> BlockLog::TakeUnpublished(size_t lane_index) {
  const std::lock_guard lock(mutex_);
  Lane& lane = lanes_[lane_index];
  const auto first = FirstFrom(lane.entries, lane.published);
  std::vector<Entry> unpublished(first, lane.entries.end());
  lane.entries.erase(first, lane.entries.end());
  std::shared_ptr<Segment> last = lane.entries.empty() ? nullptr : lane.entries.back().segment;
  for (const Entry& entry : unpublished) {
    Forget(lane, entry);
    if (!entry.segment || std::exchange(last, entry.segment) == entry.segment) continue;
    disk_([self = shared_from_this(), &lane, segment = last] {
      self->DiscardIfUnused(lane, segment);
    });
  }
  return unpublished;
}

uint64_t BlockLog::Destroy(size_t lane, uint64_t dropped) {
  const std::lock_guard lock(mutex_);
  lanes_[lane].dropped = dropped;
  lanes_[lane].destroyed = true;
  changed_.notify_all();
  return lanes_[lane].published;
}

void BlockLog::Save(v1::StoredSession state) {
  const std::lock_guard lock(mutex_);
  // A recovered session has its ranges already.
  for (size_t i = LaneOf(state.ranges_size()); i < lanes_.size(); ++i) {
    v1::StoredSession::Range& range = *state.add_ranges();
    range.set_begin(lanes_[i].begin);
    range.set_end(lanes_[i].destroyed ? lanes_[i].published : 0);
  }
  state.set_catalog_blocks(lanes_[kCatalogLane].usage.blocks);
  unsaved_state_ = std::move(state);
  ScheduleWriteLocked();
}

void BlockLog::Finish(v1::StoredSession state) {
  v1::Session session = state.session();
  Save(std::move(state));
  disk_([self = shared_from_this(), session = std::move(session)] { self->MarkFinished(session); });
}

void BlockLog::MarkFinished(v1::Session session) {
  const std::lock_guard lock(mutex_);
  last_account_ = std::move(session);
  changed_.notify_all();
}

absl::Status BlockLog::CheckDeletable() const {
  if (access(directory_.c_str(), W_OK) == 0 || errno == ENOENT) return absl::OkStatus();
  return ErrnoStatus("cannot remove " + directory_);
}

void BlockLog::Delete() {
  const std::lock_guard lock(mutex_);
  deleted_ = true;
  changed_.notify_all();
  // The state file goes first and at once, so that a daemon that dies now does not bring the
  // session back.
  unlink((directory_ + "/" + kStateFileName).c_str());
  disk_([directory = directory_] {
    std::error_code left_for_the_next_start;
    std::filesystem::remove_all(directory, left_for_the_next_start);
  });
}

uint64_t BlockLog::end() const {
  const std::lock_guard lock(mutex_);
  return end_;
}

uint64_t BlockLog::StartOfBlockAt(uint64_t offset) const {
  const std::lock_guard lock(mutex_);
  for (const Lane& lane : lanes_) {
    const auto after = FirstFrom(lane.entries, offset);
    if (after == lane.entries.begin()) continue;
    const Entry& before = *std::prev(after);
    if (offset < before.offset + before.size) return before.offset;
  }
  return offset;
}

BlockLog::Usage BlockLog::UsageOf(size_t lane) const {
  const std::lock_guard lock(mutex_);
  return lanes_[lane].usage;
}

uint64_t BlockLog::RecordsBefore(size_t lane_index, uint64_t offset) const {
  const std::lock_guard lock(mutex_);
  const Lane& lane = lanes_[lane_index];
  if (const auto held = FirstFrom(lane.entries, offset); held != lane.entries.begin()) {
    return std::prev(held)->records_before + std::prev(held)->records;
  }
  const auto after = std::ranges::upper_bound(lane.evictions, offset, {}, &Eviction::offset);
  return after == lane.evictions.begin() ? 0 : std::prev(after)->records_before;
}

void BlockLog::RetryFailedWrites() {
  const std::lock_guard lock(mutex_);
  if (write_error_.ok()) return;
  retry_requested_ = true;
  ScheduleWriteLocked();
}

absl::Status BlockLog::write_error() const {
  const std::lock_guard lock(mutex_);
  return write_error_;
}

absl::StatusOr<BlockLog::Selection> BlockLog::Select(std::optional<size_t> only, uint64_t offset,
                                                     uint64_t limit, uint64_t dropped,
                                                     int timeout_ms) {
  std::unique_lock lock(mutex_);
  Selection selection;
  uint64_t published = 0;
  auto ended = [&] { return last_account_ || (only && lanes_[*only].destroyed); };
  changed_.wait_for(lock, std::chrono::milliseconds(timeout_ms), [&] {
    published = selection.dropped = 0;
    for (size_t i = LaneOf(0); i < lanes_.size(); ++i) {
      if (only && i != *only) continue;
      published = std::max(published, lanes_[i].published);
      selection.dropped += lanes_[i].dropped;
    }
    return deleted_ || ended() || published > offset || selection.dropped != dropped;
  });
  if (deleted_) return absl::NotFoundError("the session has been deleted");
  if (offset > end_) {
    return absl::OutOfRangeError(
        fmt::format("offset {} is past the session's end, {}", offset, end_));
  }
  const uint64_t end = std::min(only == kCatalogLane ? end_ : published, limit);

  std::vector<std::deque<Entry>::iterator> next;
  for (size_t i = 0; i < lanes_.size(); ++i) {
    const bool wanted = !only || i == *only || i == kCatalogLane;
    next.push_back(wanted ? FirstFrom(lanes_[i].entries, offset) : lanes_[i].entries.end());
  }
  auto offset_in = [&](size_t i) {
    return next[i] == lanes_[i].entries.end() ? end : next[i]->offset;
  };
  for (uint64_t bytes = 0;;) {
    const size_t lane = std::ranges::min(std::views::iota(size_t{0}, next.size()), {}, offset_in);
    selection.next_offset = std::max(offset, std::min(offset_in(lane), end));
    if (offset_in(lane) >= end || (bytes != 0 && bytes + next[lane]->size > kSelectionBytes)) break;
    bytes += next[lane]->size;
    // What a fetch of all lanes has been given can no longer be taken back.
    lanes_[lane].published =
        std::max(lanes_[lane].published, next[lane]->offset + next[lane]->size);
    selection.entries.emplace_back(lane, *next[lane]++);
  }
  selection.is_last = selection.next_offset >= end && (ended() || limit != ~uint64_t{0});
  return selection;
}

std::optional<v1::Session> BlockLog::AwaitEnd(int timeout_ms) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(timeout_ms),
                    [&] { return last_account_.has_value(); });
  return last_account_;
}

void BlockLog::ScheduleWriteLocked() {
  if (std::exchange(write_scheduled_, true)) return;
  disk_([self = shared_from_this()] { self->WritePending(); });
}

// The catalog's lane goes first, so that no record on disk lacks its names.
void BlockLog::WritePending() {
  std::vector<std::pair<size_t, Entry>> pending;
  std::unique_lock lock(mutex_);
  write_scheduled_ = false;
  std::optional<v1::StoredSession> state = std::exchange(unsaved_state_, std::nullopt);
  if (deleted_) return;
  const bool is_retry = std::exchange(retry_requested_, false);
  for (size_t i = 0; i < lanes_.size() && (write_error_.ok() || is_retry); ++i) {
    Lane& lane = lanes_[i];
    std::for_each(FirstFrom(lane.entries, is_retry ? 0 : lane.written), lane.entries.end(),
                  [&](const Entry& entry) {
                    if (entry.bytes) pending.emplace_back(i, entry);
                  });
    lane.written = end_;
  }
  lock.unlock();

  absl::Status status;
  for (const auto& [lane, entry] : pending) {
    if (status.ok()) status = WriteBlock(lane, entry);
  }
  if (state) {
    // A running session's state is written every second, and says "interrupted" if it is lost.
    const bool is_final = state->session().state() >= v1::SESSION_STATE_FINISHED;
    status.Update(ReplaceFile(directory_ + "/" + kStateFileName,
                              capture::MakeMessageBlock(kStateBlock, 0, *state), is_final));
  }
  lock.lock();
  write_error_.Update(status);
  if (is_retry && status.ok()) {
    write_error_ = status;
    LogInfo("stored the rest of session " + std::filesystem::path(directory_).filename().string());
  }
  if (!status.ok() && !unsaved_state_) unsaved_state_ = std::move(state);
}

absl::Status BlockLog::WriteBlock(size_t lane_index, const Entry& entry) {
  Lane& lane = lanes_[lane_index];
  if (!lane.segment || lane.segment->size() >= lane.segment_bytes) {
    lane.segment =
        std::make_shared<Segment>(directory_ + "/" + Segment::NameOf(lane_index, entry.offset));
  }
  const uint64_t position = lane.segment->size();
  RETURN_IF_ERROR(lane.segment->Append(*entry.bytes));

  std::shared_ptr<Segment> unused;
  const std::lock_guard lock(mutex_);
  const auto held = FirstFrom(lane.entries, entry.offset);
  if (held != lane.entries.end() && held->offset == entry.offset) {
    held->bytes = nullptr;
    held->segment = lane.segment;
    held->position = position;
    lane.usage.unwritten_bytes -= entry.size;
  } else if (position == 0) {
    unused = std::exchange(lane.segment, nullptr);  // The block was evicted while it waited.
    unused->Discard();
  }
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon

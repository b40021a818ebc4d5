// The blocks of one session, in a directory of its own. Thread-safe: the event loop appends, the
// disk worker writes, and any number of fetches read, and none of them waits for another's I/O.
//
// Blocks are in lanes: one for each buffer, and one for the catalog, which is never evicted. Every
// block has an offset in one sequence for the whole session, so one number says where a fetch is. A
// block is in memory until it has been written, and then only on disk.
#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "daemon/runtime/workers.h"
#include "daemon/storage/segment.h"
#include "rocprofd/v1/state.pb.h"

namespace rocprofd::daemon {

class BlockLog : public std::enable_shared_from_this<BlockLog> {
 public:
  static constexpr size_t kCatalogLane = 0;
  static constexpr size_t LaneOf(size_t buffer) { return buffer + 1; }

  struct Entry {
    uint64_t offset = 0;
    uint32_t size = 0;
    uint32_t records = 0;
    uint64_t records_before = 0;  // Counts the lane's earlier records, evicted ones too.
    uint64_t process_key = 0;
    uint16_t type = 0;
    std::shared_ptr<const std::string> bytes;
    std::shared_ptr<Segment> segment;
    uint64_t position = 0;
  };

  struct Usage {
    uint64_t bytes = 0;
    uint64_t blocks = 0;
    uint64_t unwritten_bytes = 0;
    uint64_t held = 0;
    uint64_t evicted = 0;
  };

  // What a fetch may send next.
  struct Selection {
    std::vector<std::pair<size_t, Entry>> entries;  // Each comes with its lane, in order of offset.
    uint64_t next_offset = 0;
    uint64_t dropped = 0;
    bool is_last = false;  // The session or the buffer has ended, and nothing is left.
  };

  // Fails if the disk takes no data.
  static absl::Status MakeDirectory(const std::string& directory);

  // A lane starts a new file after `segment_bytes`; only whole files give back their space.
  BlockLog(std::string directory, const std::vector<uint64_t>& segment_bytes, Workers::Queue disk);

  void Append(size_t lane, std::string block);
  // Adds a block that an earlier daemon wrote.
  void Adopt(size_t lane, Entry entry);
  // Call this before Adopt(). The earlier daemon had evicted that many `records`, all of which lay
  // before `offset`.
  void AdoptEvictions(size_t lane, uint64_t records, uint64_t offset);

  // Evicts the lane's oldest blocks until it has at most `bytes`, or none before `offset`.
  void EvictDownTo(size_t lane, uint64_t bytes);
  void EvictBefore(size_t lane, uint64_t offset);

  // Lets subscribers have all of the lane's blocks so far. Returns the offset after them.
  uint64_t Publish(size_t lane, uint64_t dropped);
  // Lets go of the lane's unpublished blocks, and returns them.
  std::vector<Entry> TakeUnpublished(size_t lane);
  // Ends the lane and its fetches, which learn of `dropped` first. Returns where it ends.
  uint64_t Destroy(size_t lane, uint64_t dropped);

  // Stores the session's state after the blocks so far. Its ranges are filled in here.
  void Save(v1::StoredSession state);
  // Stores the state as Save() does, and then wakes all who wait for the end.
  void Finish(v1::StoredSession state);
  // Ends a log whose final state is on disk already.
  void MarkFinished(v1::Session session);
  // Fails if the files would stay, and bring the session back at the next start.
  absl::Status CheckDeletable() const;
  void Delete();

  const std::string& directory() const { return directory_; }
  uint64_t end() const;
  // Returns the start of the block that `offset` lies in, or `offset` itself if the log holds no
  // such block.
  uint64_t StartOfBlockAt(uint64_t offset) const;
  Usage UsageOf(size_t lane) const;
  // How many of the lane's records, evicted ones too, lie before `offset`. The log thins out its
  // memory of old evictions, and the count then errs on the low side.
  uint64_t RecordsBefore(size_t lane, uint64_t offset) const;

  // The first failure to write. Blocks from then on stay in memory, until a retry has succeeded.
  absl::Status write_error() const;
  void RetryFailedWrites();

  // Selects about 512 KB of the published blocks from `offset` up to `limit`: of one buffer's lane
  // and the catalog, or of all lanes. Waits up to `timeout_ms` for blocks, or for a count of drops
  // other than `dropped`.
  absl::StatusOr<Selection> Select(std::optional<size_t> lane, uint64_t offset, uint64_t limit,
                                   uint64_t dropped, int timeout_ms);
  // Waits up to `timeout_ms` for the session's last account.
  std::optional<v1::Session> AwaitEnd(int timeout_ms);

  std::atomic<int> subscribers = 0;

 private:
  // The end of a block that has been evicted.
  struct Eviction {
    uint64_t offset;
    uint64_t records_before;
  };

  struct Lane {
    std::deque<Entry> entries;
    std::vector<Eviction> evictions;
    Usage usage;
    uint64_t published = 0;
    uint64_t dropped = 0;
    uint64_t begin = 0;
    bool destroyed = false;
    uint64_t written = 0;  // The offset from which blocks have yet to be given to the disk.
    // Only the disk worker uses the remaining fields.
    uint64_t segment_bytes = 0;
    std::shared_ptr<Segment> segment;
  };

  void AddLocked(size_t lane, Entry entry);
  static void Forget(Lane& lane, const Entry& entry);
  void EvictOldest(Lane& lane);
  void DiscardIfUnused(Lane& lane, const std::shared_ptr<Segment>& segment);
  void ScheduleWriteLocked();
  void WritePending();
  absl::Status WriteBlock(size_t lane, const Entry& entry);

  const std::string directory_;
  const Workers::Queue disk_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Lane> lanes_;
  uint64_t end_;
  std::optional<v1::StoredSession> unsaved_state_;
  std::optional<v1::Session> last_account_;
  absl::Status write_error_;
  bool retry_requested_ = false;
  bool write_scheduled_ = false;
  bool deleted_ = false;
};

}  // namespace rocprofd::daemon

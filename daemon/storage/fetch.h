// Reads a session's blocks in order for one client, who holds nothing up by being slow. A request
// owns it, on that request's thread.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "daemon/storage/block_log.h"

namespace rocprofd::daemon {

class Fetch {
 public:
  struct Range {
    std::optional<size_t> buffer;
    bool catalog_only = false;
    uint64_t offset = 0;
    // A fetch of what is there now ends at this offset. A subscriber has no limit, and goes on
    // until the session ends.
    std::optional<uint64_t> limit;
    // The buffers whose blocks are freed once a subscriber has them.
    std::vector<size_t> buffers_to_free;
  };

  Fetch(std::shared_ptr<BlockLog> log, Range range);
  ~Fetch();

  // Replaces `blocks` with the next ones; those from the last call count as delivered. Returns
  // false if there was no news within `timeout_ms`.
  absl::StatusOr<bool> Next(int timeout_ms, std::string& blocks);

  bool done() const { return done_; }
  uint64_t next_offset() const { return range_.offset; }
  uint64_t dropped() const { return dropped_; }
  uint64_t missed() const;

  // Lowers the buffers' counts of held records to what this fetch has had of them.
  void FitAccount(v1::Session& session) const;

 private:
  struct Progress {
    uint64_t next_record = 0;
    uint64_t missed = 0;
  };

  void FreeDelivered();
  void Count(size_t lane, const BlockLog::Entry& entry);
  absl::Status ReadAll(const BlockLog::Selection& selection, std::string& blocks);
  absl::Status Read(const BlockLog::Entry& first, std::span<char> into);

  const std::shared_ptr<BlockLog> log_;
  Range range_;
  const uint64_t first_offset_;
  std::map<size_t, Progress> progress_;  // By lane.
  uint64_t dropped_ = 0;
  bool done_ = false;
  std::string open_path_;
  UniqueFd open_file_;
};

}  // namespace rocprofd::daemon

// One process's history in the state directory, for the next daemon. The flight recorder owns it,
// and only its tenant's queue of the disk's workers may use it.
//
// The folder has a file for each batch of the ring's blocks, named by the first one's number, and a
// state file with all else. That is replaced last, and says which blocks count, so the folder holds
// one whole checkpoint wherever a daemon dies. Each file has the names that it needs.
#pragma once

#include <atomic>
#include <map>
#include <string>

#include "base/status.h"
#include "daemon/config/options.h"
#include "daemon/process/process_model.h"

namespace rocprofd::daemon {

// A process at one moment. The event loop's thread makes it, and any thread may read it.
struct Checkpoint {
  // Without `with_ring`, the checkpoint has only the open work, and a gap stands for the rest.
  static Checkpoint Of(const ProcessModel& model, const v1::ClockPair& now, uint64_t read_until_ns,
                       bool with_ring);

  v1::StoredProcess state;
  Excerpt excerpt;
};

// Each stores or loads a message in a file of its own, with a checksum.
absl::Status WriteMessageFile(const std::string& path,
                              const google::protobuf::MessageLite& message);
absl::Status ReadMessageFile(const std::string& path, google::protobuf::MessageLite& message);

class HistoryFiles {
 public:
  explicit HistoryFiles(std::string directory) : directory_(std::move(directory)) {}

  // What is damaged or missing of the ring becomes a gap. A process of an earlier boot has ended,
  // and keeps no records, since no clock links them to this boot's. It fails with NOT_FOUND if no
  // checkpoint was ever finished, or the process has been kept for long enough.
  absl::StatusOr<ProcessModel> Read(const FlightRecorderOptions& options, const v1::ClockPair& now);
  absl::Status Write(Checkpoint& checkpoint);
  void Remove();

  // Any thread may ask for the size on disk.
  uint64_t bytes() const { return bytes_; }

 private:
  // Returns the number of blocks that it has read.
  uint64_t ReadRing(const v1::StoredProcess& stored, ProcessModel& model);
  absl::Status WriteNewBlocks(const HistoryBlocks& blocks);
  std::string PathOf(uint64_t first_block) const;

  struct Batch {
    uint64_t next_block;
    uint64_t bytes;
  };

  const std::string directory_;
  std::map<uint64_t, Batch> batches_;  // By the number of the first block.
  std::atomic<uint64_t> bytes_ = 0;
};

}  // namespace rocprofd::daemon

// Follows the blocks of one capture, from a file or from the daemon, and remembers what later
// blocks refer to. Names precede the records that need them. A CaptureReader or a subscriber owns
// it, and uses it on one thread.
#pragma once

#include <map>
#include <optional>

#include "base/status.h"
#include "capture/block.h"
#include "capture/process_catalog.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::capture {

inline constexpr abi::KindSet kAllKinds = ~abi::KindSet{0};

// The records of one block: one kind, one process. Those of one thread are in the order in which
// they ended; there is no other order, within a batch or between batches.
struct Batch {
  const ProcessCatalog& catalog;  // It is empty, with pid 0, if the records describe a GPU.
  rocprofd_kind_t kind;
  const RecordList& records;
};

class BlockDecoder {
 public:
  // Returns the block's records, valid until the next call, if their kind is known and `wanted`.
  absl::StatusOr<std::optional<Batch>> Decode(const Block& block, abi::KindSet wanted = kAllKinds);

  const std::optional<v1::CaptureStart>& start() const { return start_; }
  // The session's final account, once its block has come.
  const std::optional<v1::Session>& end() const { return end_; }
  // The map is by process key, and its entries never move.
  const std::map<uint64_t, ProcessCatalog>& processes() const { return processes_; }
  // Stands in for the process of records that describe a GPU. It is not among processes().
  const ProcessCatalog& no_process() const { return no_process_; }

 private:
  absl::StatusOr<ProcessCatalog*> OwnerOf(const Schema& schema, uint64_t process_key);
  absl::Status DecodeMessage(const Block& block);

  ColumnDecoder columns_;
  RecordList records_;
  std::optional<v1::CaptureStart> start_;
  std::optional<v1::Session> end_;
  std::map<uint64_t, ProcessCatalog> processes_;
  ProcessCatalog no_process_;
};

}  // namespace rocprofd::capture

// The flight recorder's ring of one process: its latest finished records, encoded in blocks. Its
// Process owns it, on the event loop's thread. The blocks never change, so a snapshot or the disk's
// worker can take its time over ones that the ring has since evicted.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "capture/column_codec.h"
#include "daemon/process/catalog.h"
#include "daemon/process/losses.h"

namespace rocprofd::daemon {

// The kinds that the flight recorder keeps.
abi::KindSet HistoryKinds();
// The flight recorder also keeps events of these kinds, which explain the work around them.
inline constexpr abi::KindSet kHistoryEventKinds = abi::KindBit(ROCPROFD_KIND_COLLECTIVE) |
                                                   abi::KindBit(ROCPROFD_KIND_SCRATCH_MEMORY) |
                                                   abi::KindBit(ROCPROFD_KIND_DRIVER_EVENT);
// Whether the flight recorder keeps this event. It leaves out paging, which can be so frequent as
// to push all else out.
bool IsHistoryEvent(const rocprofd_record_t& record);
// Adds the kernels that `records` name.
void AddKernelsOf(const capture::RecordList& records, absl::flat_hash_set<uint32_t>& kernel_ids);

// Records of one kind, encoded by columns, with the kernels that they need.
struct HistoryBlock {
  size_t bytes() const {
    return sizeof *this + columns.size() + kernels.size() * sizeof kernels[0];
  }

  uint64_t number = 0;  // Counts a process's blocks.
  uint16_t kind = 0;
  uint32_t count = 0;
  Interval time;  // From the first beginning to the last end.
  std::string columns;
  // The name is null if it had yet to arrive.
  std::vector<std::pair<uint32_t, NamePtr>> kernels;
};
using HistoryBlocks = std::deque<std::shared_ptr<const HistoryBlock>>;

class HistoryRing {
 public:
  // `max_bytes` bounds the records and the kernels' names that they need.
  explicit HistoryRing(uint64_t max_bytes);

  void Add(const rocprofd_record_t& record, const Catalog& names, uint64_t now_ns) {
    capture::RecordList& records = recent_[record.kind];
    recent_bytes_ += abi::TotalSize(records.Append(record));
    if (records.bytes() >= block_bytes_) [[unlikely]] {
      Seal(records, names, now_ns);
    }
  }
  // Turns the recent records into blocks, and frees the room that they took.
  void SealAll(const Catalog& names, uint64_t now_ns);
  // Evicts what its size has no room for.
  void Trim();
  void EvictForQuota();

  // Restore() and Adopt() take back what an earlier daemon stored. The blocks come oldest first.
  void Restore(const v1::StoredProcess& stored);
  void Adopt(std::shared_ptr<const HistoryBlock> block);

  // Oldest first.
  const HistoryBlocks& blocks() const { return blocks_; }
  uint64_t next_block() const { return next_block_; }
  // The records that are in no block yet.
  capture::RecordList CopyRecent() const;
  const capture::RecordList& recent(unsigned kind) const { return recent_[kind]; }
  // No evicted record ended after this. It is 0 if nothing has been evicted.
  uint64_t horizon_ns() const { return horizon_ns_; }
  bool quota_moved_horizon() const { return quota_moved_horizon_; }
  // used_bytes() counts against the ring's size. MemoryBytes() is the memory that the ring takes,
  // apart from the names.
  uint64_t used_bytes() const { return sealed_bytes_ + recent_bytes_ + name_bytes_; }
  uint64_t MemoryBytes() const;

 private:
  void Seal(capture::RecordList& records, const Catalog& names, uint64_t now_ns);
  void EvictOldest(bool for_quota);

  uint64_t max_bytes_;
  size_t block_bytes_;
  std::array<capture::RecordList, abi::kMaxEventKinds> recent_;  // By kind.
  size_t recent_bytes_ = 0;
  HistoryBlocks blocks_;
  size_t sealed_bytes_ = 0;
  uint64_t next_block_ = 0;
  absl::flat_hash_map<const Name*, uint32_t> blocks_of_kernel_;
  size_t name_bytes_ = 0;
  uint64_t horizon_ns_ = 0;
  bool quota_moved_horizon_ = false;
};

}  // namespace rocprofd::daemon

// Applies one buffer's size, policy and watermark to its lane of the session's log. The session's
// store owns it, on the event loop's thread.
#pragma once

#include <string>

#include "daemon/storage/block_log.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::daemon {

class Buffer {
 public:
  // How large its files on disk should be.
  static uint64_t SegmentBytes(const v1::BufferConfig& config);

  // `config` is normalized.
  Buffer(const v1::BufferConfig& config, BlockLog& log, size_t lane);

  // The set is empty once the buffer is destroyed.
  abi::KindSet kinds() const { return destroyed_ ? 0 : kinds_; }

  // How many bytes of records to gather for a block. A buffer keeps or loses whole blocks.
  size_t block_bytes() const { return block_bytes_; }

  // Returns false if the policy refuses the block.
  bool Store(std::string block);
  void CountDrops(uint64_t count) { dropped_ += count; }

  // Counts records towards the watermark, from when they arrive.
  void CountWaiting(uint64_t bytes) { waiting_bytes_ += bytes; }
  bool IsAtWatermark() const;
  // Returns the offset after what it has published.
  uint64_t Publish();
  // Returns the blocks that it lets go. Its fetches end at the next Publish(), so that those can be
  // counted as dropped first.
  std::vector<BlockLog::Entry> Destroy();

  // What counts against the owner's quota while the session runs.
  uint64_t ChargedBytes() const;
  bool spills() const { return config_.policy() == v1::POLICY_LOSSLESS; }
  bool discards() const { return config_.policy() == v1::POLICY_DISCARD; }
  uint64_t size() const { return config_.size_bytes(); }
  BlockLog::Usage usage() const { return log_.UsageOf(lane_); }
  // How much may wait for the disk.
  uint64_t max_backlog() const;
  bool OutrunsDisk() const { return usage().unwritten_bytes > max_backlog(); }
  // A source that can wait should do so, long before the buffer outruns the disk.
  bool IsAheadOfDisk() const;

  v1::BufferStatus Describe() const;

 private:
  const v1::BufferConfig config_;
  BlockLog& log_;
  const size_t lane_;
  const abi::KindSet kinds_;
  const size_t block_bytes_;
  uint64_t waiting_bytes_ = 0;
  uint64_t dropped_ = 0;
  uint64_t dropped_when_published_ = 0;
  // Set while a discarding buffer is full: how much it held when it first refused a block.
  std::optional<uint64_t> full_at_bytes_;
  bool destroyed_ = false;
};

// What a lane costs the node: its blocks on disk, and their index in memory.
uint64_t CostOf(const BlockLog::Usage& usage);

}  // namespace rocprofd::daemon

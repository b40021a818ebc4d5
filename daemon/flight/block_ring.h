#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "capture/column_codec.h"
#include "daemon/flight/held_names.h"

namespace rocprofd::daemon {

// Records of one kind, encoded by columns, with the names that they need.
struct HeldBlock {
  uint16_t kind = 0;
  uint32_t count = 0;
  uint64_t last_end_ns = 0;
  std::string columns;
  Names names;

  size_t bytes() const {
    return sizeof *this + columns.size() + names.size() * sizeof(Names::value_type);
  }
};

// Shared, so that a snapshot can take its time over blocks that the ring has since evicted.
using HeldBlocks = std::deque<std::shared_ptr<const HeldBlock>>;

// Gathers records into blocks, and gives up the oldest when told to.
class BlockRing {
 public:
  // A block takes about `block_bytes` of records, at the size of their structs.
  BlockRing(size_t block_bytes, capture::ColumnEncoder& encoder, HeldNames& names)
      : block_bytes_(block_bytes), encoder_(encoder), names_(names) {}

  void Add(const rocprofd_record_t& record);
  // Turns all that is gathered into blocks, and frees the room that it took.
  void Seal();
  void Adopt(std::shared_ptr<const HeldBlock> block);
  void EvictOldest();

  // Oldest first.
  const HeldBlocks& blocks() const { return blocks_; }
  size_t bytes() const { return sealed_bytes_ + gathered_bytes_; }
  // No evicted record ended after this. 0 if nothing has been evicted.
  uint64_t horizon_ns() const { return horizon_ns_; }

 private:
  void Seal(unsigned kind, capture::RecordList& records);

  const size_t block_bytes_;
  capture::ColumnEncoder& encoder_;
  HeldNames& names_;
  std::map<unsigned, capture::RecordList> gathered_;  // By kind.
  size_t gathered_bytes_ = 0;
  HeldBlocks blocks_;
  size_t sealed_bytes_ = 0;
  uint64_t horizon_ns_ = 0;
};

}  // namespace rocprofd::daemon

#include "daemon/flight/block_ring.h"

#include <algorithm>

#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {

void BlockRing::Add(const rocprofd_record_t& record) {
  capture::RecordList& records = gathered_[record.kind];
  gathered_bytes_ += abi::TotalSize(records.Append(record));
  if (records.bytes() >= block_bytes_) Seal(record.kind, records);
}

void BlockRing::Seal() {
  for (auto& [kind, records] : gathered_) Seal(kind, records);
  gathered_.clear();
}

void BlockRing::Adopt(std::shared_ptr<const HeldBlock> block) {
  sealed_bytes_ += block->bytes();
  blocks_.push_back(std::move(block));
}

void BlockRing::EvictOldest() {
  const HeldBlock& oldest = *blocks_.front();
  horizon_ns_ = std::max(horizon_ns_, oldest.last_end_ns);
  sealed_bytes_ -= oldest.bytes();
  blocks_.pop_front();
}

void BlockRing::Seal(unsigned kind, capture::RecordList& records) {
  if (records.empty()) return;
  const auto block = std::make_shared<HeldBlock>();
  block->kind = kind;
  block->count = records.count();
  const uint64_t now_ns = abi::BoottimeNs();
  for (const rocprofd_record_t& record : records) {
    // One absurd time must not put the horizon beyond all that follows.
    block->last_end_ns = std::max(block->last_end_ns, std::min(record.end_ns, now_ns));
  }
  encoder_.Encode(*capture::FindSchema(kind), records, block->columns);
  block->columns.shrink_to_fit();
  if (kind == ROCPROFD_KIND_KERNEL_DISPATCH) block->names = names_.Of(records, now_ns);
  Adopt(block);
  gathered_bytes_ -= records.bytes();
  records.Clear();
}

}  // namespace rocprofd::daemon

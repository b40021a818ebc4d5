#include "daemon/process/history_ring.h"

#include <algorithm>

#include "base/units.h"

namespace rocprofd::daemon {

abi::KindSet HistoryKinds() { return capture::kWorkKinds | capture::kRangeKinds; }

bool IsHistoryEvent(const rocprofd_record_t& record) {
  if (record.kind != ROCPROFD_KIND_DRIVER_EVENT)
    return capture::IsAmong(record.kind, kHistoryEventKinds);
  return record.operation == ROCPROFD_DRIVER_QUEUE_EVICTION ||
         record.operation == ROCPROFD_DRIVER_THROTTLE || record.operation == ROCPROFD_DRIVER_RESET;
}

void AddKernelsOf(const capture::RecordList& records, absl::flat_hash_set<uint32_t>& kernel_ids) {
  uint32_t last = 0;
  for (const rocprofd_record_t& record : records) {
    if (record.kind == ROCPROFD_KIND_SCRATCH_MEMORY)
      kernel_ids.insert(abi::As<rocprofd_scratch_t>(record).kernel_id);
    if (record.kind != ROCPROFD_KIND_KERNEL_DISPATCH) continue;
    const uint32_t id = abi::As<rocprofd_dispatch_t>(record).kernel_id;
    if (std::exchange(last, id) != id) kernel_ids.insert(id);
  }
}

// A block has enough records to compress well. A small ring still evicts in small steps.
HistoryRing::HistoryRing(uint64_t max_bytes)
    : max_bytes_(max_bytes), block_bytes_(std::clamp(max_bytes / 8, 4 * kKB, 256 * kKB)) {}

void HistoryRing::SealAll(const Catalog& names, uint64_t now_ns) {
  for (capture::RecordList& records : recent_) {
    if (!records.empty()) Seal(records, names, now_ns);
    records = {};
  }
}

void HistoryRing::Seal(capture::RecordList& records, const Catalog& names, uint64_t now_ns) {
  const capture::Schema& schema = *capture::FindSchema((*records.begin()).kind);
  const auto block = std::make_shared<HistoryBlock>();
  block->number = next_block_++;
  block->kind = schema.kind;
  block->count = records.count();
  block->time = {kNever, 0};
  for (const rocprofd_record_t& record : records) {
    block->time = {std::min(block->time.from_ns, capture::BeganAt(record)),
                   std::max(block->time.until_ns, record.end_ns)};
  }
  // One absurd time must not put the horizon beyond all that follows.
  block->time.until_ns = std::min(block->time.until_ns, now_ns + kSecond);
  capture::ColumnEncoder::OfThisThread().Encode(schema, records, block->columns);
  block->columns.shrink_to_fit();
  absl::flat_hash_set<uint32_t> kernel_ids;
  AddKernelsOf(records, kernel_ids);
  block->kernels.reserve(kernel_ids.size());
  for (const uint32_t id : kernel_ids) block->kernels.emplace_back(id, names.FindKernel(id));
  recent_bytes_ -= records.bytes();
  records.Clear();
  Adopt(block);
  Trim();
}

void HistoryRing::Restore(const v1::StoredProcess& stored) {
  next_block_ = stored.next_block();
  horizon_ns_ = stored.horizon_ns();
  quota_moved_horizon_ = stored.quota_moved_horizon();
}

void HistoryRing::Adopt(std::shared_ptr<const HistoryBlock> block) {
  sealed_bytes_ += block->bytes();
  for (const auto& [id, name] : block->kernels) {
    if (name && ++blocks_of_kernel_[name.get()] == 1) name_bytes_ += name->bytes();
  }
  blocks_.push_back(std::move(block));
}

void HistoryRing::Trim() {
  while (used_bytes() > max_bytes_ && !blocks_.empty()) EvictOldest(/*for_quota=*/false);
}

void HistoryRing::EvictForQuota() { EvictOldest(/*for_quota=*/true); }

void HistoryRing::EvictOldest(bool for_quota) {
  const HistoryBlock& oldest = *blocks_.front();
  if (oldest.time.until_ns >= horizon_ns_) {
    horizon_ns_ = oldest.time.until_ns;
    quota_moved_horizon_ = for_quota;
  }
  sealed_bytes_ -= oldest.bytes();
  for (const auto& [id, name] : oldest.kernels) {
    if (!name || --blocks_of_kernel_[name.get()] != 0) continue;
    name_bytes_ -= name->bytes();
    blocks_of_kernel_.erase(name.get());
  }
  blocks_.pop_front();
}

capture::RecordList HistoryRing::CopyRecent() const {
  capture::RecordList copy;
  copy.Reserve(recent_bytes_);
  for (const capture::RecordList& records : recent_) {
    for (const rocprofd_record_t& record : records) copy.Append(record);
  }
  return copy;
}

uint64_t HistoryRing::MemoryBytes() const {
  uint64_t bytes = sealed_bytes_ + blocks_of_kernel_.capacity() * 2 * sizeof(uint64_t);
  for (const capture::RecordList& records : recent_) bytes += records.capacity();
  return bytes;
}

}  // namespace rocprofd::daemon

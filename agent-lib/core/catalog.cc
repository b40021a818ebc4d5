#include "agent-lib/core/catalog.h"

namespace rocprofd::agent {
namespace {

// A program that keeps loading and unloading code must not grow because a daemon is stopped.
constexpr size_t kMaxBacklogBytes = 64 << 20;

}  // namespace

void Catalog::Serialize(const rocprofd_record_t& record, std::string_view data,
                        std::string& records) {
  rocprofd_record_t header = record;
  header.data_size = std::min<size_t>(data.size(), abi::kMaxNameBytes);
  records.append(reinterpret_cast<const char*>(&header), sizeof header);
  records.append(reinterpret_cast<const char*>(&record + 1), record.size - sizeof record);
  records.append(data.substr(0, header.data_size));
  records.resize(abi::PaddedSize(records.size()));
}

uint64_t Catalog::Add(std::string records) {
  const uint64_t handle = ++last_handle_;
  AddTo(handle, std::move(records));
  return handle;
}

void Catalog::AddTo(uint64_t handle, std::string records) {
  records.shrink_to_fit();
  Post(handle, /*removes=*/false, std::move(records));
}

void Catalog::CountQueue(bool traced, int change) {
  queues_ += change;
  if (!traced) untraced_queues_ += change;
  PublishQueueCounts();
}

void Catalog::PublishQueueCounts() {
  if (SharedRegion* region = g_region.load()) {
    region->header().queues = queues_.load();
    region->header().untraced_queues = untraced_queues_.load();
  }
}

void Catalog::StartSending(SharedRegion& region) {
  const std::lock_guard lock(mutex_);
  if (ring_) return;
  EnqueueEverything();
  ring_ = region.OpenRing(abi::kCatalogRing);
  SendLocked();
}

void Catalog::StopSending() {
  const std::lock_guard lock(mutex_);
  ring_ = {};
  outbox_.clear();
}

bool Catalog::Send() {
  if (!has_backlog_) return true;
  const std::lock_guard lock(mutex_);
  return SendLocked();
}

void Catalog::Post(uint64_t handle, bool removes, std::string records) {
  const auto shared = std::make_shared<const std::string>(std::move(records));
  const std::lock_guard lock(mutex_);
  if (removes) {
    live_.erase(handle);
  } else {
    live_.emplace(handle, shared);
  }
  if (!ring_) return;
  Enqueue(shared);
  SendLocked();
}

bool Catalog::SendLocked() {
  for (; !outbox_.empty(); outbox_.pop_front(), sent_of_first_ = 0) {
    const std::string& records = *outbox_.front();
    while (sent_of_first_ < records.size()) {
      const auto& record = *reinterpret_cast<const rocprofd_record_t*>(&records[sent_of_first_]);
      if (!ring_.TryWrite(record, rocprofd_record_data(&record))) {
        has_backlog_ = true;
        return false;
      }
      sent_of_first_ += abi::TotalSize(record);
    }
  }
  bytes_since_outbox_was_empty_ = 0;
  has_backlog_ = false;
  return true;
}

void Catalog::Enqueue(const Records& records) {
  if (bytes_since_outbox_was_empty_ > kMaxBacklogBytes) return EnqueueEverything();
  bytes_since_outbox_was_empty_ += records->size();
  outbox_.push_back(records);
}

void Catalog::EnqueueEverything() {
  std::string reset;
  Serialize({.size = sizeof(rocprofd_record_t), .kind = abi::kKindCatalogReset}, {}, reset);
  outbox_.assign(1, std::make_shared<const std::string>(std::move(reset)));
  for (const auto& [handle, records] : live_) outbox_.push_back(records);
  sent_of_first_ = bytes_since_outbox_was_empty_ = 0;
}

}  // namespace rocprofd::agent

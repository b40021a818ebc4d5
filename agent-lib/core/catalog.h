// Remembers the records of live queues and code objects, and of the kernels that have been looked
// up, and sends them all whenever recording begins: a session at hour 30, or after a daemon
// restart, has every name. The Agent owns it, and any thread may call it.
//
// A change is sent by the thread that makes it, so a name is in shared memory before the record
// that needs it. Nobody waits for the daemon: what has no room is left to the agent's thread, which
// otherwise stays away from the lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "agent-lib/core/thread_state.h"

namespace rocprofd::agent {

template <typename Record>
rocprofd_record_t CatalogHeader(uint16_t kind, rocprofd_lifetime_t operation) {
  rocprofd_record_t header = NewHeader<Record>(kind, operation);
  header.start_ns = header.end_ns = abi::BoottimeNs();
  header.correlation_id = g_thread.hsa_call;
  return header;
}

class Catalog {
 public:
  // Appends a record with its data to `records`.
  static void Serialize(const rocprofd_record_t& record, std::string_view data,
                        std::string& records);

  // Remembers `records` until Remove() is called with the handle that this returns.
  uint64_t Add(std::string records);
  // Remembers more records under a handle that Add() has returned.
  void AddTo(uint64_t handle, std::string records);
  // Sends `record`, the one that told of the creation, again as ROCPROFD_DESTROYED.
  template <typename Record>
  void Remove(uint64_t handle, Record record) {
    const uint16_t status = record.record.status;
    record.record = CatalogHeader<Record>(record.record.kind, ROCPROFD_DESTROYED);
    record.record.status = status;
    std::string bytes;
    Serialize(record.record, {}, bytes);
    Post(handle, /*removes=*/true, std::move(bytes));
  }

  // Counts queues for `rocprofctl ps`, which works without a session.
  void CountQueue(bool traced, int change);

  // The following methods are for the agent's thread.
  void PublishQueueCounts();
  void StartSending(SharedRegion& region);
  void StopSending();
  // Returns false while records wait for room in the ring.
  bool Send();

 private:
  using Records = std::shared_ptr<const std::string>;

  void Post(uint64_t handle, bool removes, std::string records);
  bool SendLocked();
  void Enqueue(const Records& records);
  void EnqueueEverything();

  std::atomic<uint64_t> last_handle_ = 0;
  std::atomic<uint32_t> queues_ = 0;
  std::atomic<uint32_t> untraced_queues_ = 0;
  std::atomic<bool> has_backlog_ = false;

  std::mutex mutex_;
  std::multimap<uint64_t, Records> live_;
  RingWriter ring_;  // Empty unless sending.
  std::deque<Records> outbox_;
  size_t sent_of_first_ = 0;
  size_t bytes_since_outbox_was_empty_ = 0;
};

}  // namespace rocprofd::agent

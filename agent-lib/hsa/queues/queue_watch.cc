#include "agent-lib/hsa/queues/queue_watch.h"

#include <fcntl.h>
#include <hsa/amd_hsa_queue.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <optional>

#include "agent-lib/hsa/aql_packet.h"
#include "agent-lib/hsa/queues/ring_view.h"

namespace rocprofd::agent {
namespace {

// A queue's descriptor and ring last as long as it does. A signal that one of its packets names may
// be gone, so that is read through the kernel.
class MemoryOfQueue final : public ReadableMemory {
 public:
  MemoryOfQueue(const hsa_queue_t& queue, bool reads_signals) : queue_(queue) {
    if (!reads_signals) file_ = -1;
  }
  MemoryOfQueue(const MemoryOfQueue&) = delete;
  ~MemoryOfQueue() override {
    if (file_ >= 0) close(*file_);
  }

  bool Read(uint64_t address, void* into, size_t size) override {
    auto lies_in = [&](const void* start, size_t bytes) {
      return size <= bytes && address - reinterpret_cast<uint64_t>(start) <= bytes - size;
    };
    if (lies_in(&queue_, sizeof(amd_queue_t)) ||
        lies_in(queue_.base_address, queue_.size * sizeof(AqlPacket))) {
      // The loads are of whole words, since the GPU and the producers change them meanwhile.
      const auto* words = reinterpret_cast<const uint64_t*>(address);
      for (size_t i = 0; i < size / sizeof *words; ++i) {
        const uint64_t word = __atomic_load_n(words + i, __ATOMIC_ACQUIRE);
        std::memcpy(static_cast<char*>(into) + i * sizeof word, &word, sizeof word);
      }
      return true;
    }
    if (!file_) file_ = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    return *file_ >= 0 && pread(*file_, into, size, address) == static_cast<ssize_t>(size);
  }

 private:
  const hsa_queue_t& queue_;
  std::optional<int> file_;
};

}  // namespace

void QueueWatch::Look(const hsa_queue_t& queue) {
  const auto& descriptor = reinterpret_cast<const amd_queue_t&>(queue);
  const uint64_t read_index = __atomic_load_n(&descriptor.read_dispatch_id, __ATOMIC_ACQUIRE);
  Note(read_index, __atomic_load_n(&descriptor.write_dispatch_id, __ATOMIC_ACQUIRE));
}

// More packets behind a stuck one are no progress.
void QueueWatch::Note(uint64_t read_index, uint64_t write_index) {
  const uint64_t now_ns = abi::BoottimeNs();
  const bool has_work = write_index > read_index;
  if (read_index != read_index_ || has_work != has_work_) {
    elsewhere_ns_ = looked_ns_;
    still_since_ns_ = now_ns;
  }
  read_index_ = read_index;
  has_work_ = has_work;
  looked_ns_ = now_ns;
}

bool QueueWatch::View(const hsa_queue_t& queue, bool thoroughly, abi::QueueView& view) {
  Look(queue);
  MemoryOfQueue memory(queue, thoroughly || (has_work_ && still_since_ns_ != looked_ns_));
  view.descriptor = reinterpret_cast<uint64_t>(&queue);
  if (!ViewRing(memory, view)) return false;
  Note(view.read_index, view.write_index);
  view.still_for_ns = looked_ns_ - still_since_ns_;
  view.elsewhere_ago_ns = std::max<uint64_t>(looked_ns_ - elsewhere_ns_, 1);
  return true;
}

}  // namespace rocprofd::agent

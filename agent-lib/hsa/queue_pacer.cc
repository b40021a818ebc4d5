#include "agent-lib/hsa/queue_pacer.h"

#include <algorithm>
#include <utility>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/thread_state.h"

namespace rocprofd::agent {

void QueuePacer::Open(hsa_queue_t* queue) {
  write_index_ = 0;
  taken_ = 0;
  written_ = 0;
  last_slot_ = queue->size - 1;
  queue_ = reinterpret_cast<amd_queue_t*>(queue);
}

void QueuePacer::Feed() {
  amd_queue_t* queue = queue_.load(std::memory_order_acquire);
  if (queue == nullptr) return;
  const bool was_feeding = std::exchange(g_thread.feeding_queue, true);
  // Of two threads that each publish something and then look for the other's, one must see it. This
  // first look may miss; the runtime's lock orders the one after the ring.
  ShowNextPacket(*queue);
  do {
    // An intercept queue ignores the value, and goes by its write index.
    NEXT(hsa_signal_store_screlease)
    (queue->hsa_queue.doorbell_signal,
     __atomic_load_n(&queue->write_dispatch_id, __ATOMIC_RELAXED) - 1);
  } while (ShowNextPacket(*queue));
  g_thread.feeding_queue = was_feeding;
}

void QueuePacer::OnPacket(uint64_t index) {
  taken_.store(index + 1, std::memory_order_release);
  if (g_thread.feeding_queue) return;
  // The ring had been full, and this is the runtime's own thread trying again. It cannot ring from
  // inside a handler, so it gets the rest as its next task. Destroying a queue waits for that
  // thread.
  NEXT(hsa_amd_async_function)([](void* pacer) { static_cast<QueuePacer*>(pacer)->Feed(); }, this);
}

// If several packets do not fit in the last slots of the ring's first lap, the runtime's arithmetic
// wraps, and it waits for ever. Empty barriers step over those slots.
void QueuePacer::Write(const Packet* packets, uint64_t count, PacketWriter write) {
  written_ += count;
  const uint64_t padding = last_slot_ - written_;
  Packet padded[4 * kMaxGrowth];
  if (padding >= kMaxGrowth || count + padding > std::size(padded)) [[likely]] {
    return write(packets, count);
  }
  std::fill_n(std::copy_n(packets, count, padded), padding,
              Packet{.header = HSA_PACKET_TYPE_BARRIER_AND});
  written_ += padding;
  write(padded, count + padding);
}

bool QueuePacer::ShowNextPacket(amd_queue_t& queue) {
  uint64_t shown = __atomic_load_n(&queue.write_dispatch_id, __ATOMIC_ACQUIRE);
  // The read index covers packets that another tool's handler kept from ours.
  const uint64_t taken = std::max(taken_.load(std::memory_order_acquire),
                                  __atomic_load_n(&queue.read_dispatch_id, __ATOMIC_ACQUIRE));
  if (shown != taken || shown >= write_index_.load(std::memory_order_acquire)) return false;
  const auto* packets = static_cast<hsa_kernel_dispatch_packet_t*>(queue.hsa_queue.base_address);
  const uint16_t header =
      __atomic_load_n(&packets[shown & (queue.hsa_queue.size - 1)].header, __ATOMIC_ACQUIRE);
  return (header & 0xff) != HSA_PACKET_TYPE_INVALID &&
         __atomic_compare_exchange_n(&queue.write_dispatch_id, &shown, shown + 1, false,
                                     __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
}

}  // namespace rocprofd::agent

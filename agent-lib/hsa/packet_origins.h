#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "agent-lib/probes.h"
#include "agent-lib/thread_state.h"

namespace rocprofd::agent {

// Who wrote each packet of a queue, and when. The handler that sees a packet may run later and in
// another thread: when the queue was full, or when several threads share it.
class PacketOrigins {
 public:
  struct Origin {
    uint64_t time;
    uint64_t hsa_call;
    uint64_t hip_call;
    uint64_t hip_stream;
    uint32_t thread_id;
  };

  // Two laps, since a writer reserves its slot before that is free. Untouched, it costs no memory.
  void Open(uint32_t queue_size) {
    slots_.reset(static_cast<Slot*>(std::calloc(2 * size_t{queue_size}, sizeof(Slot))));
    mask_ = 2 * uint64_t{queue_size} - 1;
  }

  void OnReserved(uint64_t first, uint64_t count) {
    if (!slots_) return;
    for (uint64_t index = first; index < first + std::min(count, mask_); ++index) {
      Slot& slot = slots_[index & mask_];
      slot.hip_call.store(g_thread.hip_call, kRelaxed);
      slot.hip_stream.store(g_thread.hip_stream, kRelaxed);
      slot.hsa_call.store(0, kRelaxed);
      slot.rung_at.store(0, kRelaxed);
      slot.thread_id.store(ThreadId(), kRelaxed);
      slot.index_plus_one.store(index + 1, std::memory_order_release);
    }
  }

  // One doorbell may cover several packets.
  void OnDoorbell(uint64_t last_index) {
    const uint64_t now = g_probes.Now();
    for (uint64_t index = last_index; Slot* slot = Find(index); --index) {
      if (slot->thread_id != g_thread.thread_id || slot->rung_at != 0) break;
      slot->hsa_call.store(g_thread.hsa_call, kRelaxed);
      slot->rung_at.store(now, std::memory_order_release);
    }
  }

  // What is not known about a packet, because its writer bypassed the API or has yet to ring, is
  // taken from the thread that forwards it.
  Origin Of(uint64_t index) {
    Slot* slot = Find(index);
    const uint64_t rung_at = slot ? slot->rung_at.load() : 0;
    const uint64_t call = rung_at != 0 ? slot->hsa_call.load() : 0;
    return {.time = rung_at != 0 ? rung_at : g_probes.Now(),
            .hsa_call = call != 0 ? call : CauseId(),
            .hip_call = slot ? slot->hip_call.load() : g_thread.hip_call,
            .hip_stream = slot ? slot->hip_stream.load() : g_thread.hip_stream,
            .thread_id = slot ? slot->thread_id.load() : ThreadId()};
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  // A doorbell looks at the slots before its own, which other threads may be filling.
  struct Slot {
    std::atomic<uint64_t> index_plus_one;  // Written after the others.
    std::atomic<uint64_t> hip_call;
    std::atomic<uint64_t> hip_stream;
    std::atomic<uint64_t> hsa_call;
    std::atomic<uint64_t> rung_at;
    std::atomic<uint32_t> thread_id;
  };
  struct Free {
    void operator()(Slot* slots) const { std::free(slots); }
  };

  Slot* Find(uint64_t index) {
    if (!slots_ || index + 1 == 0) return nullptr;
    Slot* slot = &slots_[index & mask_];
    return slot->index_plus_one == index + 1 ? slot : nullptr;
  }

  std::unique_ptr<Slot[], Free> slots_;
  uint64_t mask_ = 0;
};

}  // namespace rocprofd::agent

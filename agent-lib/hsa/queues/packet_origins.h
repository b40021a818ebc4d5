// Who reserved each packet of a queue, in which call, and when they rang for it. It belongs to that
// queue's recorder. Producers write it without a lock, and whoever records the packets reads it.
//
// That may be another thread, and later: when several threads share the queue, or when an intercept
// queue was full. There is one entry for each reservation, in the place of its first slot.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

#include "agent-lib/core/process_state.h"
#include "agent-lib/core/thread_state.h"

namespace rocprofd::agent {

class PacketOrigins {
 public:
  struct Origin {
    uint64_t time;
    uint64_t hsa_call;
    uint64_t hip_call;
    uint64_t hip_stream;
    uint32_t thread_id;
    uint32_t graph_id;
  };

  // `capacity` is a power of two. Entries that are never touched cost no memory.
  void Open(size_t capacity) {
    entries_.reset(static_cast<Entry*>(std::calloc(capacity, sizeof(Entry))));
    mask_ = entries_ ? capacity - 1 : 0;
    next_index_ = current_end_ = 0;
  }

  void OnReserved(uint64_t first, uint64_t count) {
    if (mask_ == 0) return;
    Entry& entry = entries_[first & mask_];
    entry.hip_call.store(g_thread.hip_call, kRelaxed);
    entry.hip_stream.store(g_thread.hip_stream, kRelaxed);
    entry.graph_id.store(g_thread.graph_id, kRelaxed);
    entry.rung_at.store(0, kRelaxed);
    entry.thread_id.store(ThreadId(), kRelaxed);
    entry.count.store(count, kRelaxed);
    entry.index_plus_one.store(first + 1, std::memory_order_release);
    if (std::exchange(g_thread.unrung_queue, this) != this) g_thread.unrung_index = first;
  }

  // Called by a thread that rings for packets before `end`, which somebody else may come to record.
  void OnDoorbell(uint64_t end) {
    if (std::exchange(g_thread.unrung_queue, nullptr) != this) return;
    const uint64_t now = g_probes.Now();
    for (uint64_t index = std::max(g_thread.unrung_index, end - std::min(end, mask_)); index < end;
         ++index) {
      Entry* entry = Find(index);
      if (entry == nullptr || entry->thread_id.load(kRelaxed) != g_thread.thread_id) continue;
      entry->hsa_call.store(g_thread.hsa_call, kRelaxed);
      entry->rung_at.store(now, std::memory_order_release);
    }
  }
  // Called instead by a thread that has recorded its own packets.
  static void OnRecordedByProducer() { g_thread.unrung_queue = nullptr; }

  // The reader calls this when the packets from `first` to `end`, all finished, have moved up by
  // one slot.
  void OnInserted(uint64_t first, uint64_t end) {
    for (uint64_t index = end; index-- > first;) {
      Entry* from = Find(index);
      if (from == nullptr) continue;
      Entry& to = entries_[(index + 1) & mask_];
      for (const auto field :
           {&Entry::hip_call, &Entry::hip_stream, &Entry::hsa_call, &Entry::rung_at})
        (to.*field).store((from->*field).load(kRelaxed), kRelaxed);
      for (const auto field : {&Entry::thread_id, &Entry::count, &Entry::graph_id})
        (to.*field).store((from->*field).load(kRelaxed), kRelaxed);
      to.index_plus_one.store(index + 2, std::memory_order_release);
      from->index_plus_one.store(0, kRelaxed);
    }
    // A reservation that began earlier now reaches one slot further.
    for (uint64_t index = first; index-- > first - std::min(first, mask_);) {
      Entry* entry = Find(index);
      if (entry == nullptr) continue;
      if (index + entry->count.load(kRelaxed) > first) entry->count.fetch_add(1, kRelaxed);
      break;
    }
    if (first < current_end_) ++current_end_;
  }

  // Packets are asked about in order. What is not known of one, because its producer has yet to
  // ring or reserved it before the session, is taken from the thread that asks.
  void BeginBatch() { now_ = 0; }
  const Origin& Of(uint64_t index) {
    if (index < current_end_ && now_ != 0) [[likely]] {
      return current_;
    }
    if (now_ == 0) now_ = g_probes.Now();
    const Entry* entry = EntryOf(index);
    const uint64_t rung_at = entry ? entry->rung_at.load(std::memory_order_acquire) : 0;
    const uint64_t call = rung_at != 0 ? entry->hsa_call.load(kRelaxed) : 0;
    current_ = {.time = rung_at != 0 ? rung_at : now_,
                .hsa_call = call != 0 ? call : g_thread.hsa_call,
                .hip_call = entry ? entry->hip_call.load(kRelaxed) : g_thread.hip_call,
                .hip_stream = entry ? entry->hip_stream.load(kRelaxed) : g_thread.hip_stream,
                .thread_id = entry ? entry->thread_id.load(kRelaxed) : ThreadId(),
                .graph_id = entry ? entry->graph_id.load(kRelaxed) : g_thread.graph_id};
    return current_;
  }

 private:
  static constexpr auto kRelaxed = std::memory_order_relaxed;

  struct Entry {
    std::atomic<uint64_t> index_plus_one;  // Written after the others.
    std::atomic<uint64_t> hip_call;
    std::atomic<uint64_t> hip_stream;
    std::atomic<uint64_t> hsa_call;
    std::atomic<uint64_t> rung_at;
    std::atomic<uint32_t> thread_id;
    std::atomic<uint32_t> count;
    std::atomic<uint32_t> graph_id;
  };
  struct Free {
    void operator()(Entry* entries) const { std::free(entries); }
  };

  Entry* Find(uint64_t index) const {
    if (mask_ == 0) return nullptr;
    Entry* entry = &entries_[index & mask_];
    return entry->index_plus_one.load(std::memory_order_acquire) == index + 1 ? entry : nullptr;
  }

  // The reservation that has `index`: the one that was found last, or the nearest one after that.
  const Entry* EntryOf(uint64_t index) {
    if (index < current_end_) return Find(current_first_);
    const uint64_t lowest = std::max(next_index_, index - std::min(index, mask_));
    next_index_ = index + 1;
    for (uint64_t first = index + 1; first-- > lowest;) {
      const Entry* entry = Find(first);
      if (entry == nullptr) continue;
      current_first_ = first;
      current_end_ = first + entry->count.load(kRelaxed);
      return index < current_end_ ? entry : nullptr;
    }
    return nullptr;
  }

  std::unique_ptr<Entry[], Free> entries_;
  uint64_t mask_ = 0;

  // Only the reader uses the following members.
  alignas(64) uint64_t next_index_ = 0;
  uint64_t current_first_ = 0;
  uint64_t current_end_ = 0;
  uint64_t now_ = 0;
  Origin current_{};
};

}  // namespace rocprofd::agent

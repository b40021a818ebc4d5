// The chunks of one SharedRegion, which owns this, shared out among the process's threads. Any
// thread may call it, and none ever waits for another.
//
// A writer fills one chunk at a time. The first threads to record each keep a writer until they
// end, which spares them every atomic instruction. Threads that sleep would then hold all chunks in
// the end, so only half can be kept. The other threads borrow a writer for each record.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::agent {

// A position in an open chunk, or in none.
class RecordWriter {
 public:
  // Whether a record of `size` can be built at position(), or takes another chunk.
  [[gnu::always_inline]] bool HasRoom(size_t size) const { return position_ + size <= end_; }
  [[gnu::always_inline]] char* position() const { return reinterpret_cast<char*>(position_); }
  // `next` is where the record ends.
  [[gnu::always_inline]] void Commit(char* next) {
    position_ = reinterpret_cast<uintptr_t>(next);
    header_->state.store(state(), std::memory_order_release);
  }

 private:
  friend class ChunkPool;

  [[gnu::always_inline]] uint64_t state() const { return state_less_position_ + position_; }

  uintptr_t position_ = 0;
  uintptr_t end_ = 0;
  abi::ChunkHeader* header_ = nullptr;
  uint64_t state_less_position_ = 0;  // A commit then has to change only `position_`.
};

class ChunkPool {
 public:
  explicit ChunkPool(abi::SharedHeader& header) : header_(header) {}

  // Must be called once. Nothing can be written before that.
  void Open(char* chunks, uint32_t count, uint32_t chunk_bytes);
  // Unmaps the chunks that no writer is in. Must be called once, when no daemon reads any more.
  void Retire();

  // Fills `writer` and returns its number, or returns nothing if threads keep the most writers
  // allowed.
  std::optional<uint32_t> KeepWriter(RecordWriter& writer);
  void ReturnWriter(uint32_t number, const RecordWriter& writer);

  // A write copies a record and its data. Returns false if every chunk is full. `hint` is the
  // calling thread's, and leads it to the writer that it last had.
  bool Write(RecordWriter& writer, const rocprofd_record_t& record, const void* data);
  bool WriteBorrowing(uint32_t& hint, const rocprofd_record_t& record, const void* data);

  // Changes whenever the daemon has made room.
  uint64_t releases() const { return header_.releases.load(std::memory_order_acquire); }

 private:
  static constexpr uint64_t kOpen = ~uint64_t{0};
  static constexpr uint32_t kChunksPerKept = 2, kChunksPerBorrowed = 16;

  struct alignas(abi::kCacheLine) Slot {
    bool TryTake() { return !taken.load(std::memory_order_relaxed) && !taken.exchange(true); }

    std::atomic<bool> taken = false;
    RecordWriter writer;
  };

  void Close(RecordWriter& writer);
  bool TakeFreeChunk(RecordWriter& writer);
  char* DataOf(uint32_t chunk) const { return chunks_ + size_t{chunk} * chunk_bytes_; }

  abi::SharedHeader& header_;
  char* chunks_ = nullptr;
  uint32_t chunk_bytes_ = 0;
  std::atomic<uint32_t> count_ = 0;
  std::atomic<uint32_t> kept_count_ = 0;
  // The value of releases() when no chunk was free. It spares each dropped record a search.
  std::atomic<uint64_t> releases_when_full_ = kOpen;
  // For each chunk, kOpen or the sequence number that it was closed with. This is private memory,
  // which the daemon cannot change.
  std::atomic<uint64_t> sequences_[abi::kMaxChunks] = {};
  Slot kept_[abi::kMaxChunks / kChunksPerKept];
  Slot borrowed_[abi::kMaxChunks / kChunksPerBorrowed];
};

}  // namespace rocprofd::agent

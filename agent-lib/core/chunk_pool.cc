#include "agent-lib/core/chunk_pool.h"

#include <sys/mman.h>

#include <cstring>

namespace rocprofd::agent {

void ChunkPool::Open(char* chunks, uint32_t count, uint32_t chunk_bytes) {
  chunks_ = chunks;
  chunk_bytes_ = chunk_bytes;
  count_ = count;
}

// The chunks stay marked as open, since a thread that read g_region long ago may still come to take
// one.
void ChunkPool::Retire() {
  for (uint32_t chunk = 0; chunk < count_; ++chunk) {
    if (sequences_[chunk].exchange(kOpen) != kOpen) munmap(DataOf(chunk), chunk_bytes_);
  }
}

std::optional<uint32_t> ChunkPool::KeepWriter(RecordWriter& writer) {
  const uint32_t limit = count_ / kChunksPerKept;
  for (uint32_t number = 0; number < limit && kept_count_ < limit; ++number) {
    if (!kept_[number].TryTake()) continue;
    ++kept_count_;
    writer = kept_[number].writer;
    return number;
  }
  return std::nullopt;
}

// The writer's chunk stays open for the next thread, so that short-lived ones do not each use up a
// chunk.
void ChunkPool::ReturnWriter(uint32_t number, const RecordWriter& writer) {
  kept_[number].writer = writer;
  kept_[number].taken = false;
  --kept_count_;
}

bool ChunkPool::Write(RecordWriter& writer, const rocprofd_record_t& record, const void* data) {
  const size_t size = abi::TotalSize(record);
  if (!writer.HasRoom(size)) {
    Close(writer);
    if (!TakeFreeChunk(writer) || !writer.HasRoom(size)) return false;
  }
  char* place = writer.position();
  std::memcpy(place, &record, record.size);
  if (record.data_size != 0) std::memcpy(place + record.size, data, record.data_size);
  writer.Commit(place + size);
  return true;
}

bool ChunkPool::WriteBorrowing(uint32_t& hint, const rocprofd_record_t& record, const void* data) {
  const uint32_t slots = count_ / kChunksPerBorrowed;
  for (uint32_t tries = 0; tries < slots; ++tries, ++hint) {
    Slot& slot = borrowed_[hint % slots];
    if (!slot.TryTake()) continue;
    const bool written = Write(slot.writer, record, data);
    slot.taken.store(false, std::memory_order_release);
    return written;
  }
  return false;
}

void ChunkPool::Close(RecordWriter& writer) {
  if (writer.header_ == nullptr) return;
  sequences_[writer.header_ - header_.chunks] = abi::ChunkState{writer.state()}.sequence();
  writer.header_->state.store(writer.state() | abi::ChunkState::kClosed, std::memory_order_release);
  writer = {};
}

// Takes the first free chunk, so that only as many pages are ever resident as the daemon falls
// behind by.
bool ChunkPool::TakeFreeChunk(RecordWriter& writer) {
  const uint32_t count = count_;
  const uint64_t releases_before = releases();
  if (count == 0 || releases_before == releases_when_full_) return false;
  for (uint32_t chunk = 0; chunk < count; ++chunk) {
    uint64_t last = sequences_[chunk].load(std::memory_order_relaxed);
    if (last == kOpen || header_.released[chunk].load(std::memory_order_acquire) != last ||
        !sequences_[chunk].compare_exchange_strong(last, kOpen)) {
      continue;
    }
    uint32_t used = header_.chunks_used;
    while (used <= chunk && !header_.chunks_used.compare_exchange_weak(used, chunk + 1)) {
    }
    writer.position_ = reinterpret_cast<uintptr_t>(DataOf(chunk));
    writer.end_ = writer.position_ + chunk_bytes_;
    writer.header_ = &header_.chunks[chunk];
    const uint64_t state = ++header_.last_sequence << abi::ChunkState::kSequenceShift;
    writer.state_less_position_ = state - writer.position_;
    return true;
  }
  releases_when_full_ = releases_before;
  return false;
}

}  // namespace rocprofd::agent

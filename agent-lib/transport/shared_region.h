#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "rocprofd/abi/control.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::agent {

// Whether `memfd` has `size` bytes and is sealed against shrinking, which would let the daemon kill
// us with SIGBUS.
bool IsSafeToMap(int memfd, size_t size);

// The writing end of one ring. Its methods are for the one thread that holds the ring.
class Ring {
 public:
  constexpr Ring() = default;
  Ring(abi::RingHeader* header, char* data, uint32_t size)
      : header_(header), data_(data), mask_(size - 1), head_(header->head.load()), limit_(head_) {}

  explicit operator bool() const { return header_ != nullptr; }

  // Where a record of `size` can be built in place, or null if that takes more thought.
  char* Peek(size_t size) const {
    return head_ + size <= limit_ ? data_ + (head_ & mask_) : nullptr;
  }
  void Commit(size_t size) { header_->head.store(head_ += size, std::memory_order_release); }

  // Copies a record and its data. False if the ring is full.
  bool TryWrite(const rocprofd_record_t& record, const void* data);

  uint64_t tail() const { return header_->tail.load(std::memory_order_acquire); }

 private:
  void CopyIn(uint64_t position, const void* bytes, size_t size);

  abi::RingHeader* header_ = nullptr;
  char* data_ = nullptr;
  uint64_t mask_ = 0;
  uint64_t head_ = 0;
  // Up to here there is room without a wrap, so the hot path need not read the daemon's cache line.
  uint64_t limit_ = 0;
};

// The memory that one daemon gave us. A thread may be stopped in mid-record for any length of time,
// so a region is never deleted, and its header and the rings that threads hold are never unmapped.
class SharedRegion {
 public:
  // Null if the daemon's memory is not as it must be for us to write it safely.
  static SharedRegion* Map(int memfd, const abi::Welcome& welcome);
  // Whether the process's limits leave it the address space.
  static bool WouldFit(const abi::Welcome& welcome);

  abi::SharedHeader& header() { return *reinterpret_cast<abi::SharedHeader*>(base_); }

  // Any thread may call these. Claim() gives nothing if all rings are taken.
  std::optional<uint32_t> Claim();
  Ring Open(uint32_t index);
  void Release(uint32_t index) { taken_[index].store(false, std::memory_order_release); }

  // For the agent's thread. A ring's first lap would otherwise cost its writer a page fault every
  // few records, which is more than the records themselves. The daemon frees the pages when
  // recording ends, so each recording begins with a first lap.
  void OnRecordingBegins();
  void FaultInPagesAhead();

  // Once, when no daemon reads it any more: gives back all pages of its rings, and the addresses of
  // those that nobody holds.
  void Retire();

 private:
  SharedRegion(char* base, const abi::Welcome& welcome)
      : base_(base), ring_count_(welcome.ring_count), ring_bytes_(welcome.ring_bytes) {}

  char* DataOf(uint32_t index) const {
    return base_ + abi::kRingDataOffset + size_t{index} * ring_bytes_;
  }

  char* const base_;
  const uint32_t ring_count_;
  const uint32_t ring_bytes_;
  std::atomic<bool> taken_[abi::kMaxRings] = {};
  std::atomic<bool> accessible_[abi::kMaxRings] = {};

  // Positions in a ring's stream of bytes.
  struct Lap {
    uint64_t start = 0;
    uint64_t faulted_in = 0;
  };
  Lap first_laps_[abi::kMaxRings];
};

// Null while no daemon is connected.
constinit inline std::atomic<SharedRegion*> g_region = nullptr;

}  // namespace rocprofd::agent

#include "daemon/producers/shared_rings.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"

namespace rocprofd::daemon {
namespace {

// A chunk stays in cache while it is checked and routed. Only a long name needs more.
constexpr size_t kChunkBytes = 64 << 10;
constexpr size_t kMaxStructBytes = 1024;
constexpr size_t kMaxRecordBytes = abi::kMaxNameBytes + kMaxStructBytes;

// How many of the bytes are whole records. Stops at one that is cut or malformed.
size_t WholeRecords(std::span<const char> bytes) {
  size_t size = 0;
  while (size + sizeof(rocprofd_record_t) <= bytes.size()) {
    const auto& record = *reinterpret_cast<const rocprofd_record_t*>(&bytes[size]);
    // Most are bare calls. A predicted branch finds the next one sooner than a sum of loaded sizes.
    if (record.size == sizeof record && record.data_size == 0) [[likely]] {
      size += sizeof record;
      continue;
    }
    if (record.size < sizeof record || record.size > kMaxStructBytes || record.size % 8 != 0 ||
        record.data_size > abi::kMaxNameBytes || abi::TotalSize(record) > bytes.size() - size) {
      break;
    }
    size += abi::TotalSize(record);
  }
  return size;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SharedRings>> SharedRings::Create(uint32_t ring_count,
                                                                 uint32_t ring_bytes) {
  const size_t bytes = abi::kRingDataOffset + size_t{ring_count} * ring_bytes;
  ASSIGN_OR_RETURN(SealedMemory memory,
                   SealedMemory::Create("rocprofd-rings", bytes, sizeof(abi::SharedHeader)));
  return std::unique_ptr<SharedRings>(new SharedRings(std::move(memory), ring_count, ring_bytes));
}

bool SharedRings::Drain(Visit visit_catalog, Visit visit_events,
                        absl::FunctionRef<bool()> must_pause) {
  if (!paused()) LoadHeads();
  bool sound = true;
  for (; next_ring_ < rings_in_round_; ++next_ring_) {
    while (tails_[next_ring_] != heads_untrusted_[next_ring_]) {
      if (must_pause()) return sound;
      sound &=
          DrainChunk(next_ring_, next_ring_ == abi::kCatalogRing ? visit_catalog : visit_events);
    }
  }
  return sound;
}

void SharedRings::Skip() {
  for (LoadHeads(); paused(); ++next_ring_) SetTail(next_ring_, heads_untrusted_[next_ring_]);
}

void SharedRings::DiscardPages() {
  fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, abi::kRingDataOffset,
            tails_.size() * ring_bytes_);
}

// The events' heads first: every name that they need is then within the catalog's.
void SharedRings::LoadHeads() {
  static_assert(abi::kCatalogRing == 0);
  next_ring_ = 0;
  rings_in_round_ = std::clamp<uint32_t>(header().rings_used, 1, tails_.size());
  for (uint32_t ring = rings_in_round_; ring-- > 0;) {
    heads_untrusted_[ring] = header().rings[ring].head.load(std::memory_order_acquire);
  }
}

bool SharedRings::DrainChunk(uint32_t ring, Visit visit) {
  // On the heap, since all that is thread-local must fit the metrics threads' 100 KB stacks.
  struct alignas(abi::kCacheLine) Copy {
    char bytes[kMaxRecordBytes];
  };
  static thread_local const auto copy = std::make_unique<Copy>();
  char* const chunk = copy->bytes;
  const uint64_t waiting = heads_untrusted_[ring] - tails_[ring];
  size_t whole = 0;
  for (const uint64_t limit : {kChunkBytes, kMaxRecordBytes}) {
    const std::span<char> bytes(chunk, std::min(waiting, limit));
    if (whole == 0 && waiting <= ring_bytes_ && CopyOut(ring, tails_[ring], bytes)) {
      whole = WholeRecords(bytes);
    }
  }
  SetTail(ring, tails_[ring] + (whole != 0 ? whole : waiting));
  if (whole != 0) visit({chunk, whole});
  return whole != 0;
}

bool SharedRings::CopyOut(uint32_t ring, uint64_t position, std::span<char> into) const {
  const uint64_t start = abi::kRingDataOffset + ring * ring_bytes_;
  const uint64_t offset = position % ring_bytes_;
  const size_t before_wrap = std::min(into.size(), ring_bytes_ - offset);
  return ReadAt(fd(), start + offset, into.first(before_wrap)).ok() &&
         ReadAt(fd(), start, into.subspan(before_wrap)).ok();
}

void SharedRings::SetTail(uint32_t ring, uint64_t tail) {
  header().rings[ring].tail.store(tails_[ring] = tail, std::memory_order_release);
}

}  // namespace rocprofd::daemon

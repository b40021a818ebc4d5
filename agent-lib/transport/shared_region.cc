#include "agent-lib/transport/shared_region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

namespace rocprofd::agent {
namespace {

size_t RegionBytes(const abi::Welcome& welcome) {
  return abi::kRingDataOffset + size_t{welcome.ring_count} * welcome.ring_bytes;
}

}  // namespace

bool IsSafeToMap(int memfd, size_t size) {
  const int seals = fcntl(memfd, F_GET_SEALS);
  struct stat about;
  return seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(memfd, &about) == 0 &&
         static_cast<size_t>(about.st_size) >= size;
}

bool Ring::TryWrite(const rocprofd_record_t& record, const void* data) {
  const uint64_t size = mask_ + 1;
  // Whatever the daemon wrote as its tail, we stay inside the ring.
  const uint64_t room = size - std::min(head_ - tail(), size);
  const size_t total = abi::TotalSize(record);
  if (total > room) return false;
  const uint64_t end_of_room = head_ + room;
  CopyIn(head_, &record, record.size);
  if (record.data_size != 0) CopyIn(head_ + record.size, data, record.data_size);
  Commit(total);
  limit_ = std::min(end_of_room, (head_ | mask_) + 1);
  return true;
}

void Ring::CopyIn(uint64_t position, const void* bytes, size_t size) {
  const size_t before_wrap = std::min(size, mask_ + 1 - (position & mask_));
  std::memcpy(data_ + (position & mask_), bytes, before_wrap);
  std::memcpy(data_, static_cast<const char*>(bytes) + before_wrap, size - before_wrap);
}

SharedRegion* SharedRegion::Map(int memfd, const abi::Welcome& welcome) {
  if (welcome.ring_count < 2 || welcome.ring_count > abi::kMaxRings ||
      welcome.ring_bytes < abi::kMinRingBytes || !std::has_single_bit(welcome.ring_bytes)) {
    return nullptr;
  }
  const size_t size = RegionBytes(welcome);
  if (!IsSafeToMap(memfd, size)) return nullptr;
  // Rings become accessible when they are claimed, or mlockall() would fill them all.
  void* base = mmap(nullptr, size, PROT_NONE, MAP_SHARED | MAP_NORESERVE, memfd, 0);
  if (base == MAP_FAILED) return nullptr;
  madvise(base, size, MADV_DONTDUMP);
  madvise(base, size, MADV_DONTFORK);
  SharedRegion* region = nullptr;
  if (mprotect(base, abi::kRingDataOffset + welcome.ring_bytes, PROT_READ | PROT_WRITE) == 0) {
    region = new (std::nothrow) SharedRegion(static_cast<char*>(base), welcome);
  }
  if (region == nullptr) {
    munmap(base, size);
    return nullptr;
  }
  region->header().rings_used = abi::kCatalogRing + 1;
  return region;
}

bool SharedRegion::WouldFit(const abi::Welcome& welcome) {
  const size_t size = RegionBytes(welcome);
  void* base = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return base != MAP_FAILED && munmap(base, size) == 0;
}

std::optional<uint32_t> SharedRegion::Claim() {
  for (uint32_t index = abi::kCatalogRing + 1; index < ring_count_; ++index) {
    if (taken_[index].load(std::memory_order_relaxed) || taken_[index].exchange(true)) continue;
    if (mprotect(DataOf(index), ring_bytes_, PROT_READ | PROT_WRITE) != 0) {
      Release(index);
      break;
    }
    accessible_[index] = true;
    uint32_t used = header().rings_used;
    while (used <= index && !header().rings_used.compare_exchange_weak(used, index + 1)) {
    }
    return index;
  }
  return std::nullopt;
}

Ring SharedRegion::Open(uint32_t index) {
  return {&header().rings[index], DataOf(index), ring_bytes_};
}

void SharedRegion::OnRecordingBegins() {
  for (uint32_t index = 0; index < ring_count_; ++index) {
    const uint64_t head = accessible_[index] ? header().rings[index].head.load() : 0;
    first_laps_[index] = {head, head};
  }
}

// A ring gets as much ahead as it has used, so a thread that records little costs little.
void SharedRegion::FaultInPagesAhead() {
  constexpr uint64_t kPageBytes = 4096, kMaxLeadBytes = 1 << 20;
  for (uint32_t index = abi::kCatalogRing + 1; index < ring_count_; ++index) {
    if (!accessible_[index]) continue;
    Lap& lap = first_laps_[index];
    const uint64_t head = header().rings[index].head.load(std::memory_order_relaxed);
    const uint64_t end =
        std::min(head + std::min(head - lap.start, kMaxLeadBytes), lap.start + ring_bytes_);
    // Reading a page of shared memory maps it for writing too.
    for (lap.faulted_in = std::max(lap.faulted_in, head); lap.faulted_in < end;
         lap.faulted_in += kPageBytes) {
      const volatile char* data = DataOf(index);
      static_cast<void>(data[lap.faulted_in & (ring_bytes_ - 1)]);
    }
  }
}

void SharedRegion::Retire() {
  madvise(DataOf(0), size_t{ring_count_} * ring_bytes_, MADV_REMOVE);
  for (uint32_t index = abi::kCatalogRing + 1; index < ring_count_; ++index) {
    // Taken for good, since a thread that read g_region long ago may still come to claim it.
    if (!taken_[index].exchange(true)) munmap(DataOf(index), ring_bytes_);
  }
}

}  // namespace rocprofd::agent

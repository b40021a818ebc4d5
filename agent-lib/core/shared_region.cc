#include "agent-lib/core/shared_region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <new>

#include "agent-lib/core/process_state.h"

namespace rocprofd::agent {
namespace {

constexpr size_t kAllRingsBytes = abi::kChunksOffset - abi::kRingsOffset;
// With fewer chunks, the threads that borrow writers would have too few writers.
constexpr uint32_t kFewestChunks = 32;

char* MapShared(int memfd, size_t offset, size_t size) {
  void* base = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, offset);
  if (base == MAP_FAILED) return nullptr;
  madvise(base, size, MADV_DONTDUMP);
  madvise(base, size, MADV_DONTFORK);
  return static_cast<char*>(base);
}

// Returns an eighth of what `ulimit -v` leaves, since the rest is the application's.
size_t SpareAddressSpace() {
  rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return SIZE_MAX;
  char text[32] = {};
  size_t pages = 0;
  if (const int statm = open("/proc/self/statm", O_RDONLY | O_CLOEXEC); statm >= 0) {
    if (read(statm, text, sizeof text) > 0) std::from_chars(text, std::end(text), pages);
    close(statm);
  }
  return (limit.rlim_cur - std::min(limit.rlim_cur, pages * kPageBytes)) / 8;
}

}  // namespace

bool IsSafeToMap(int memfd, size_t size) {
  const int seals = fcntl(memfd, F_GET_SEALS);
  struct stat about;
  return seals >= 0 && (seals & F_SEAL_SHRINK) && fstat(memfd, &about) == 0 &&
         static_cast<size_t>(about.st_size) >= size;
}

// Whatever the daemon wrote as its tail, we stay inside the ring.
uint64_t RingWriter::room() const {
  const uint64_t unread = head_ - header_->tail.load(std::memory_order_acquire);
  return abi::kRingBytes - std::min<uint64_t>(unread, abi::kRingBytes);
}

bool RingWriter::TryWrite(const rocprofd_record_t& record, const void* data) {
  const size_t total = abi::TotalSize(record);
  if (total > room()) return false;
  CopyIn(head_, &record, record.size);
  if (record.data_size != 0) CopyIn(head_ + record.size, data, record.data_size);
  header_->head.store(head_ += total, std::memory_order_release);
  return true;
}

void RingWriter::CopyIn(uint64_t position, const void* bytes, size_t size) {
  const size_t offset = position % abi::kRingBytes;
  const size_t before_wrap = std::min(size, abi::kRingBytes - offset);
  std::memcpy(data_ + offset, bytes, before_wrap);
  std::memcpy(data_, static_cast<const char*>(bytes) + before_wrap, size - before_wrap);
}

SharedRegion* SharedRegion::Map(int memfd, const abi::Welcome& welcome) {
  if (welcome.chunk_count < abi::kMinChunks || welcome.chunk_count > abi::kMaxChunks ||
      welcome.chunk_bytes < abi::kMinChunkBytes || welcome.chunk_bytes > abi::kMaxChunkBytes ||
      !std::has_single_bit(welcome.chunk_bytes) || !IsSafeToMap(memfd, abi::kRingsOffset)) {
    return nullptr;
  }
  char* header = MapShared(memfd, 0, abi::kRingsOffset);
  if (header == nullptr) return nullptr;
  auto* region =
      new (std::nothrow) SharedRegion(*reinterpret_cast<abi::SharedHeader*>(header), welcome);
  if (region == nullptr) munmap(header, abi::kRingsOffset);
  return region;
}

bool SharedRegion::MapData(int memfd) {
  if (data_ != nullptr) return true;
  const size_t spare = SpareAddressSpace();
  for (uint32_t count = welcome_.chunk_count; count >= kFewestChunks; count /= 2) {
    data_bytes_ = kAllRingsBytes + size_t{count} * welcome_.chunk_bytes;
    if (data_bytes_ > spare || !IsSafeToMap(memfd, abi::kRingsOffset + data_bytes_)) continue;
    data_ = MapShared(memfd, abi::kRingsOffset, data_bytes_);
    if (data_ == nullptr) continue;
    chunks_.Open(data_ + kAllRingsBytes, count, welcome_.chunk_bytes);
    return true;
  }
  return false;
}

RingWriter SharedRegion::OpenRing(uint32_t index) {
  return {header_.rings[index], data_ + size_t{index} * abi::kRingBytes};
}

void SharedRegion::Retire() {
  if (data_ == nullptr) return;
  madvise(data_, data_bytes_, MADV_REMOVE);
  munmap(data_, kAllRingsBytes);
  chunks_.Retire();
}

}  // namespace rocprofd::agent

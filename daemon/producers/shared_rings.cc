#include "daemon/producers/shared_rings.h"

#include <fcntl.h>
#include <sys/mman.h>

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
  UniqueFd fd(memfd_create("rocprofd-rings", MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!fd || ftruncate(fd.get(), abi::kRingDataOffset + size_t{ring_count} * ring_bytes) != 0 ||
      fcntl(fd.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return ErrnoStatus("cannot create shared memory");
  }
  void* header =
      mmap(nullptr, sizeof(abi::SharedHeader), PROT_READ | PROT_WRITE, MAP_SHARED, fd.get(), 0);
  if (header == MAP_FAILED) return ErrnoStatus("cannot map shared memory");
  return std::unique_ptr<SharedRings>(new SharedRings(
      std::move(fd), static_cast<abi::SharedHeader*>(header), ring_count, ring_bytes));
}

SharedRings::~SharedRings() { munmap(header_, sizeof *header_); }

bool SharedRings::Drain(Visit visit_catalog, Visit visit_events) {
  // The events' heads first: every name that they need is then within the catalog's.
  const uint32_t used = std::clamp<uint32_t>(header_->rings_used, 1, tails_.size());
  uint64_t heads[abi::kMaxRings] = {};
  static_assert(abi::kCatalogRing == 0);
  for (uint32_t ring = used; ring-- > 0;) {
    heads[ring] = header_->rings[ring].head.load(std::memory_order_acquire);
  }
  bool sound = DrainRing(abi::kCatalogRing, heads[abi::kCatalogRing], visit_catalog);
  for (uint32_t ring = 1; ring < used; ++ring) sound &= DrainRing(ring, heads[ring], visit_events);
  return sound;
}

void SharedRings::DiscardPages() {
  fallocate(fd_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, abi::kRingDataOffset,
            tails_.size() * ring_bytes_);
}

bool SharedRings::DrainRing(uint32_t ring, uint64_t head_untrusted, Visit visit) {
  alignas(abi::kCacheLine) static thread_local char chunk[kMaxRecordBytes];
  while (const uint64_t waiting = head_untrusted - tails_[ring]) {
    size_t whole = 0;
    for (const uint64_t limit : {kChunkBytes, kMaxRecordBytes}) {
      const std::span<char> bytes(chunk, std::min(waiting, limit));
      if (whole == 0 && waiting <= ring_bytes_ && CopyOut(ring, tails_[ring], bytes)) {
        whole = WholeRecords(bytes);
      }
    }
    if (whole == 0) {
      SetTail(ring, head_untrusted);
      return false;
    }
    SetTail(ring, tails_[ring] + whole);
    visit({chunk, whole});
  }
  return true;
}

bool SharedRings::CopyOut(uint32_t ring, uint64_t position, std::span<char> into) const {
  const uint64_t start = abi::kRingDataOffset + ring * ring_bytes_;
  const uint64_t offset = position % ring_bytes_;
  const size_t before_wrap = std::min(into.size(), ring_bytes_ - offset);
  return ReadAt(fd_.get(), start + offset, into.first(before_wrap)).ok() &&
         ReadAt(fd_.get(), start, into.subspan(before_wrap)).ok();
}

void SharedRings::SetTail(uint32_t ring, uint64_t tail) {
  header_->rings[ring].tail.store(tails_[ring] = tail, std::memory_order_release);
}

}  // namespace rocprofd::daemon

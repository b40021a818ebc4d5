#include "daemon/ingest/shared_rings.h"

#include <fcntl.h>

#include <algorithm>

#include "base/files.h"

namespace rocprofd::daemon {
namespace {

// A step of this size stays in cache while it is checked and routed. Only a long name needs more.
constexpr size_t kStepBytes = 64 << 10;
constexpr size_t kMaxStructBytes = 1024;
constexpr size_t kMaxRecordBytes = abi::kMaxNameBytes + kMaxStructBytes;

// Returns how many of the bytes are whole records. It stops at a record that is cut or malformed.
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

// The copy is on the heap, since all that is thread-local must fit the metrics threads' 100 KB
// stacks.
std::span<char> Scratch(size_t size) {
  struct alignas(abi::kCacheLine) Copy {
    char bytes[kMaxRecordBytes];
  };
  static thread_local const auto copy = std::make_unique<Copy>();
  return {copy->bytes, size};
}

}  // namespace

absl::StatusOr<std::unique_ptr<SharedRings>> SharedRings::Create(uint32_t budget_bytes) {
  const uint32_t chunk_bytes = std::max(budget_bytes / abi::kMaxChunks, abi::kMinChunkBytes);
  ASSIGN_OR_RETURN(SealedMemory memory,
                   SealedMemory::Create("rocprofd-rings", abi::kChunksOffset + budget_bytes,
                                        sizeof(abi::SharedHeader)));
  return std::unique_ptr<SharedRings>(
      new SharedRings(std::move(memory), budget_bytes / chunk_bytes, chunk_bytes));
}

bool SharedRings::Drain(Visit visit_catalog, Visit visit_events,
                        absl::FunctionRef<bool()> must_pause) {
  if (!paused()) BeginRound();
  bool sound = true;
  for (; next_ring_ < abi::kRings; ++next_ring_) {
    while (tails_[next_ring_] != heads_untrusted_[next_ring_]) {
      if (must_pause()) return sound;
      sound &=
          StepInRing(next_ring_, next_ring_ == abi::kCatalogRing ? visit_catalog : visit_events);
    }
  }
  for (; !round_.empty(); FinishLastOfRound()) {
    const Unread& unread = round_.back();
    while (progress_[unread.chunk].bytes != unread.state_untrusted.bytes()) {
      if (must_pause()) return sound;
      sound &= StepInChunk(unread, visit_events);
    }
  }
  return sound;
}

void SharedRings::Skip() {
  for (BeginRound(); next_ring_ < abi::kRings; ++next_ring_) {
    SetTail(next_ring_, heads_untrusted_[next_ring_]);
  }
  while (!round_.empty()) FinishLastOfRound();
}

void SharedRings::DiscardPages() {
  fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, abi::kRingsOffset,
            abi::kChunksOffset - abi::kRingsOffset + size_t{chunk_count_} * chunk_bytes_);
}

void SharedRings::BeginRound() {
  // A later chunk waits for the next round, since its writer's last one may have grown after we
  // looked at that.
  const uint64_t last_sequence = header().last_sequence.load(std::memory_order_acquire);
  progress_.resize(std::clamp<size_t>(header().chunks_used, progress_.size(), chunk_count_));
  round_.clear();
  for (uint32_t chunk = 0; chunk < progress_.size(); ++chunk) {
    const abi::ChunkState state{header().chunks[chunk].state.load(std::memory_order_acquire)};
    if (state.sequence() > last_sequence) continue;
    Progress& progress = progress_[chunk];
    if (state.sequence() != progress.sequence) progress = {state.sequence(), 0, false};
    if (!progress.released && (state.closed() || state.bytes() != progress.bytes)) {
      round_.push_back({chunk, state});
    }
  }
  std::ranges::sort(round_, std::greater(),
                    [](const Unread& unread) { return unread.state_untrusted.word; });

  // The catalog's head comes last: every name that the others need is then within it.
  for (const uint32_t ring : {abi::kCodeRing, abi::kCatalogRing}) {
    heads_untrusted_[ring] = header().rings[ring].head.load(std::memory_order_acquire);
  }
  next_ring_ = 0;
}

bool SharedRings::StepInRing(uint32_t ring, Visit visit) {
  const uint64_t start = abi::kRingsOffset + uint64_t{ring} * abi::kRingBytes;
  const uint64_t offset = tails_[ring] % abi::kRingBytes;
  const uint64_t waiting = heads_untrusted_[ring] - tails_[ring];
  size_t whole = 0;
  for (const uint64_t limit : {kStepBytes, kMaxRecordBytes}) {
    const std::span<char> bytes = Scratch(std::min(waiting, limit));
    const size_t before_wrap = std::min(bytes.size(), abi::kRingBytes - offset);
    if (whole == 0 && waiting <= abi::kRingBytes &&
        ReadAt(fd(), start + offset, bytes.first(before_wrap)).ok() &&
        ReadAt(fd(), start, bytes.subspan(before_wrap)).ok()) {
      whole = WholeRecords(bytes);
    }
  }
  SetTail(ring, tails_[ring] + (whole != 0 ? whole : waiting));
  if (whole != 0) visit(Scratch(whole));
  return whole != 0;
}

bool SharedRings::StepInChunk(const Unread& unread, Visit visit) {
  uint32_t& read = progress_[unread.chunk].bytes;
  const uint32_t end = unread.state_untrusted.bytes();
  size_t whole = 0;
  if (read < end && end <= chunk_bytes_) {
    const std::span<char> bytes = Scratch(std::min<size_t>(end - read, kStepBytes));
    const uint64_t start = abi::kChunksOffset + uint64_t{unread.chunk} * chunk_bytes_;
    if (ReadAt(fd(), start + read, bytes).ok()) whole = WholeRecords(bytes);
  }
  read = whole != 0 ? read + whole : end;
  if (whole != 0) visit(Scratch(whole));
  return whole != 0;
}

void SharedRings::SetTail(uint32_t ring, uint64_t tail) {
  header().rings[ring].tail.store(tails_[ring] = tail, std::memory_order_release);
}

void SharedRings::FinishLastOfRound() {
  const auto [chunk, state] = round_.back();
  round_.pop_back();
  progress_[chunk] = {state.sequence(), state.bytes(), state.closed()};
  if (!state.closed()) return;
  header().released[chunk].store(state.sequence(), std::memory_order_release);
  header().releases.store(++releases_, std::memory_order_release);
}

}  // namespace rocprofd::daemon

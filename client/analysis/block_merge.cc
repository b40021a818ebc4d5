#include "client/analysis/block_merge.h"

#include <algorithm>
#include <memory>

namespace rocprofd::analysis {
namespace {

// A block that is held in part has at least this many records, so that it makes headway.
constexpr size_t kLeastRecordsHeld = 32;

// Orders events that began together, from the outermost to what it caused.
constexpr uint32_t DepthOf(rocprofd_kind_t kind) {
  if (kind == ROCPROFD_KIND_MARKER) return 0;
  if (kind == ROCPROFD_KIND_RCCL_CALL) return 1;
  if (kind == ROCPROFD_KIND_HIP_CALL) return 2;
  return kind == ROCPROFD_KIND_HSA_CALL ? 3 : 4;
}

// The records of one block that are still to come.
class Cursor {
 public:
  explicit Cursor(const ProcessBlock& block) : block_(block) {}

  // Decodes the block, and holds about `bytes` of what has not been visited.
  absl::Status Load(capture::CaptureReader& reader, size_t bytes) {
    RETURN_IF_ERROR(reader.ReadEvents(*block_.place, records_, block_.details));
    total_ = records_.count();
    order_.resize(total_);
    auto entry = order_.begin();
    for (const rocprofd_record_t& record : records_) *entry++ = {BeganAt(record), &record};
    if (!std::ranges::is_sorted(order_, {}, &Entry::began_ns)) {
      std::ranges::stable_sort(order_, {}, &Entry::began_ns);
    }
    next_ = visited_;
    if (held_bytes() > bytes) KeepOnly(bytes);
    return absl::OkStatus();
  }

  const Process& process() const { return *block_.process; }
  const rocprofd_record_t& record() const { return *order_[next_].record; }
  uint64_t began_ns() const { return order_[next_].began_ns; }
  size_t held_bytes() const { return records_.bytes() + order_.size() * sizeof(Entry); }
  bool finished() const { return visited_ == total_; }

  // Returns false if the next record is not held.
  bool Advance() {
    ++visited_;
    return ++next_ < order_.size();
  }

 private:
  struct Entry {
    uint64_t began_ns;
    const rocprofd_record_t* record;
  };

  void KeepOnly(size_t bytes) {
    size_t end = next_, size = 0;
    while (end < order_.size() && (size < bytes || end - next_ < kLeastRecordsHeld)) {
      size += abi::TotalSize(*order_[end++].record);
    }
    capture::RecordList kept;
    kept.Reserve(size);
    order_ = std::vector<Entry>(order_.begin() + next_, order_.begin() + end);
    for (Entry& entry : order_) entry.record = &kept.Append(*entry.record);
    records_ = std::move(kept);
    next_ = 0;
  }

  const ProcessBlock block_;
  capture::RecordList records_;
  std::vector<Entry> order_;
  size_t next_ = 0;
  size_t visited_ = 0;
  size_t total_ = 0;
};

// The blocks that overlap the present, in a heap by their next record.
class Merge {
 public:
  Merge(capture::CaptureReader& reader, size_t memory_bytes)
      : reader_(reader), memory_bytes_(memory_bytes) {}

  absl::Status Open(const ProcessBlock& block) {
    auto cursor = std::make_unique<Cursor>(block);
    RETURN_IF_ERROR(Load(*cursor));
    heap_.push_back({cursor->began_ns(), DepthOf(block.place->kind), opened_++, std::move(cursor)});
    std::ranges::push_heap(heap_, kIsLater);
    return absl::OkStatus();
  }

  // Visits the records that began up to and including `last_ns`.
  absl::Status VisitThrough(uint64_t last_ns, Visitor visit) {
    while (!heap_.empty() && heap_.front().began_ns <= last_ns) {
      Cursor& cursor = *heap_.front().cursor;
      RETURN_IF_ERROR(visit(cursor.process(), cursor.record()));
      if (!cursor.Advance()) {
        held_bytes_ -= cursor.held_bytes();
        if (cursor.finished()) {
          std::ranges::pop_heap(heap_, kIsLater);
          heap_.pop_back();
          continue;
        }
        RETURN_IF_ERROR(Load(cursor));
      }
      heap_.front().began_ns = cursor.began_ns();
      SinkFront();
    }
    return absl::OkStatus();
  }

 private:
  struct Head {
    uint64_t began_ns;
    uint32_t depth;
    uint32_t serial;
    std::unique_ptr<Cursor> cursor;
  };

  static constexpr auto kIsLater = [](const Head& a, const Head& b) {
    if (a.began_ns != b.began_ns) return a.began_ns > b.began_ns;
    return std::pair(a.depth, a.serial) > std::pair(b.depth, b.serial);
  };

  // Even when the memory is full, the blocks share a small allowance, or each would be decoded
  // again for every few records.
  absl::Status Load(Cursor& cursor) {
    const size_t free_bytes = memory_bytes_ - std::min(memory_bytes_, held_bytes_);
    const size_t allowance = memory_bytes_ / 8 / (heap_.size() + 1);
    RETURN_IF_ERROR(cursor.Load(reader_, std::max(free_bytes, allowance)));
    held_bytes_ += cursor.held_bytes();
    return absl::OkStatus();
  }

  // Restores the heap after its front has changed. That is cheaper than a pop and a push, since the
  // front often stays where it is.
  void SinkFront() {
    for (size_t parent = 0, child = 1; child < heap_.size(); child = 2 * parent + 1) {
      if (child + 1 < heap_.size()) child += kIsLater(heap_[child], heap_[child + 1]);
      if (!kIsLater(heap_[parent], heap_[child])) return;
      std::swap(heap_[parent], heap_[child]);
      parent = child;
    }
  }

  capture::CaptureReader& reader_;
  const size_t memory_bytes_;
  size_t held_bytes_ = 0;
  uint32_t opened_ = 0;
  std::vector<Head> heap_;
};

}  // namespace

absl::Status MergeBlocks(capture::CaptureReader& reader, std::vector<ProcessBlock> blocks,
                         Visitor visit, size_t memory_bytes) {
  auto first_ns = [](const ProcessBlock& block) { return block.place->span.first_ns; };
  std::ranges::stable_sort(blocks, {}, first_ns);
  Merge merge(reader, memory_bytes);
  for (const ProcessBlock& block : blocks) {
    if (first_ns(block) > 0) RETURN_IF_ERROR(merge.VisitThrough(first_ns(block) - 1, visit));
    RETURN_IF_ERROR(merge.Open(block));
  }
  return merge.VisitThrough(UINT64_MAX, visit);
}

}  // namespace rocprofd::analysis

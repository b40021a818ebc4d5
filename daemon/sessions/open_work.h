#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <map>
#include <utility>
#include <vector>

#include "daemon/sessions/id_map.h"
#include "daemon/sessions/kernel_filter.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {

// One process's dispatches, copies and ranges that have begun, each waiting for its Completion.
// Dispatches pass through the kernel filter on the way.
class OpenWork {
 public:
  using Emit = absl::FunctionRef<void(const rocprofd_record_t&)>;

  // What has been given up for lack of room. Each record has been emitted without an end.
  struct Overflow {
    bool work = false;
    bool ranges = false;
    // One of those ranges has ended since, or may have.
    bool range_ends = false;
  };

  explicit OpenWork(KernelFilter filter) : filter_(std::move(filter)) {}

  KernelFilter& filter() { return filter_; }
  size_t bytes() const {
    return work_bytes_ + range_bytes_ + given_up_ids_.capacity() * sizeof(uint64_t) +
           filter_.bytes();
  }
  uint64_t filtered_out() const { return filtered_out_; }

  // Since the last call.
  Overflow TakeOverflow() { return std::exchange(overflow_, {}); }

  // `record` is emitted at once if it will have no Completion, or if too much work is in flight.
  // Ranges have room of their own, in which the oldest give way, since programs leak them.
  void Begin(const rocprofd_record_t& record, Emit emit);
  // Ends a round of Begin().
  void Complete(std::span<const abi::Completion> completions, Emit emit);
  // Emits all that is left, oldest first.
  void Abandon(rocprofd_work_status_t status, Emit emit);

  // These two leave the work open, and pay no heed to the filter. The first is in no order; the
  // second is oldest first, and gives each record `status`.
  void ForEach(Emit visit);
  void List(rocprofd_work_status_t status, Emit visit);

  // Whether the filter keeps a record that needs no Completion.
  bool Keeps(const rocprofd_record_t& record);

 private:
  struct Open {
    absl::InlinedVector<uint64_t, sizeof(rocprofd_dispatch_t) / 8> words;
    bool awaits_filter = false;

    rocprofd_record_t& record() { return *reinterpret_cast<rocprofd_record_t*>(words.data()); }
  };

  std::vector<Open*> All();
  std::vector<Open*> OldestFirst();
  void Fill(Open& open, const rocprofd_record_t& record) const;
  void FilterNewDispatches();
  bool PassesFilter(Open& open);
  void Erase(Open& open);
  void GiveUpOldestRanges(Emit emit);
  size_t& BytesOf(const rocprofd_record_t& record) {
    return record.kind == ROCPROFD_KIND_MARKER ? range_bytes_ : work_bytes_;
  }

  KernelFilter filter_;
  std::map<uint16_t, IdMap<Open>> open_;  // By kind.
  size_t work_bytes_ = 0;
  size_t range_bytes_ = 0;
  absl::flat_hash_set<uint64_t> given_up_ids_;  // Of ranges.
  Overflow overflow_;
  std::vector<uint64_t> unfiltered_ids_;
  uint64_t filtered_out_ = 0;
};

}  // namespace rocprofd::daemon

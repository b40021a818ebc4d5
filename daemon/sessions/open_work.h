#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/functional/function_ref.h>

#include <map>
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

  explicit OpenWork(KernelFilter filter) : filter_(std::move(filter)) {}

  KernelFilter& filter() { return filter_; }
  size_t bytes() const { return bytes_ + filter_.bytes(); }
  uint64_t filtered_out() const { return filtered_out_; }

  // `record` is emitted at once if it will have no Completion, or if too
  // much is open already.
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

  KernelFilter filter_;
  std::map<uint16_t, IdMap<Open>> open_;  // By kind.
  size_t bytes_ = 0;
  std::vector<uint64_t> unfiltered_ids_;
  uint64_t filtered_out_ = 0;
};

}  // namespace rocprofd::daemon

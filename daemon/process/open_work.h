// One process's dispatches, copies and ranges that have begun, each waiting for its Completion.
// This is the one place where work is joined with its end. Its Process owns it, on the event loop's
// thread.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/functional/function_ref.h>

#include <array>
#include <memory>
#include <utility>

#include "capture/record_list.h"
#include "daemon/process/id_map.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {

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

  // `record` is emitted at once if it will have no Completion, or if too much work is in flight.
  // Ranges have room of their own, in which the oldest give way, since programs leak them.
  void Begin(const rocprofd_record_t& record, Emit emit);
  // Emits the record that `completion` ends. Returns false if there is none.
  bool Complete(const abi::Completion& completion, Emit emit);
  // While it is full, it takes no more memory than it has.
  void set_is_full(bool is_full) { is_full_ = is_full; }
  // Returns what has been given up since the last call.
  Overflow TakeOverflow() { return std::exchange(overflow_, {}); }

  // The Completions of some open records of these kinds may have been lost. All of them are
  // doubtful until the agent says that they are in flight.
  void Doubt(abi::KindSet kinds);
  // Takes back the last Doubt().
  void Trust(abi::KindSet kinds);
  // Emits the doubtful records of these kinds without an end.
  void CloseDoubtful(abi::KindSet kinds, Emit emit);

  // Visits the records that are not doubtful, in no order.
  void ForEachInFlight(abi::KindSet kinds, Emit visit) const;
  // Returns copies of all open records, oldest first. The doubtful ones have the status
  // COMPLETION_NOT_SEEN, and the others `status`. Restore() takes such a copy back.
  capture::RecordList List(rocprofd_work_status_t status) const;
  void Restore(const rocprofd_record_t& listed);
  void AddKernelsTo(absl::flat_hash_set<uint32_t>& kernel_ids) const;

  bool empty() const { return work_bytes_ + range_bytes_ == 0; }
  size_t bytes() const;
  // Gives back the room of a burst that has passed.
  void Shrink();

 private:
  struct Open {
    rocprofd_record_t& record() { return *(large ? large.get() : &small.work.record); }

    rocprofd_dispatch_t small;
    std::unique_ptr<rocprofd_record_t[]> large;  // It holds a record that does not fit in `small`.
    uint32_t epoch = 0;  // A record is doubtful unless its table has this epoch.
  };

  struct Table {
    IdMap<Open> records;
    uint32_t epoch = 1;
    bool has_ranges = false;
  };

  Table& TableOf(uint16_t kind) { return tables_[kind] ? *tables_[kind] : AddTable(kind); }
  Table& AddTable(uint16_t kind);
  Open* Insert(Table& table, const rocprofd_record_t& record);
  void Erase(Table& table, Open& open);
  void CloseUnseen(Table& table, Open& open, Emit emit);
  void GiveUpOldestRanges(Table& table, Emit emit);
  template <typename Visit>
  void ForEach(abi::KindSet kinds, Visit visit) const;

  std::array<std::unique_ptr<Table>, abi::kMaxEventKinds> tables_;  // By kind.
  size_t work_bytes_ = 0;
  size_t range_bytes_ = 0;
  size_t large_bytes_ = 0;
  bool is_full_ = false;
  absl::flat_hash_set<uint64_t> given_up_ids_;  // Only the ids of ranges are kept.
  Overflow overflow_;
};

}  // namespace rocprofd::daemon

#include "daemon/process/open_work.h"

#include <algorithm>
#include <cstring>

#include "capture/schema.h"

namespace rocprofd::daemon {
namespace {

// This holds about 500,000 dispatches, which is far more than a process's queues hold.
constexpr size_t kMaxWorkBytes = 64 << 20;
// This holds about 200,000 ranges with short names.
constexpr size_t kMaxRangeBytes = 16 << 20;
constexpr size_t kMaxGivenUpIds = 1'500'000;
constexpr size_t kBytesWorthShrinking = 256 << 10;

uint64_t IdOf(const rocprofd_record_t& record) { return abi::As<rocprofd_work_t>(record).id; }

void EndRange(const abi::Completion& completion, rocprofd_record_t& record) {
  record.status = ROCPROFD_WORK_DONE;
  record.end_ns = std::max(record.start_ns, completion.end_ns);
  if (record.kind == ROCPROFD_KIND_MARKER) {
    abi::As<rocprofd_marker_t>(record).end_thread_id = completion.thread_id;
  }
}

void EndWork(const abi::Completion& completion, rocprofd_record_t& record) {
  if (completion.status == ROCPROFD_WORK_COMPLETION_NOT_SEEN) {
    record.status = ROCPROFD_WORK_COMPLETION_NOT_SEEN;
  } else if (completion.status != ROCPROFD_WORK_DONE || completion.start_ns == 0 ||
             completion.end_ns < completion.start_ns) {
    record.status = ROCPROFD_WORK_UNTIMED;
  } else {
    record.status = ROCPROFD_WORK_DONE;
    record.start_ns = completion.start_ns;
    record.end_ns = completion.end_ns;
  }
}

}  // namespace

OpenWork::Table& OpenWork::AddTable(uint16_t kind) {
  Table& table = *(tables_[kind] = std::make_unique<Table>());
  table.has_ranges = capture::FindSchema(kind)->shape == capture::Shape::kRange;
  return table;
}

inline OpenWork::Open* OpenWork::Insert(Table& table, const rocprofd_record_t& record) {
  Open* open = table.records.Insert(IdOf(record));
  if (open == nullptr) return nullptr;
  const size_t size = abi::TotalSize(record);
  (table.has_ranges ? range_bytes_ : work_bytes_) += size;
  open->epoch = table.epoch;
  if (size == sizeof open->small) [[likely]] {
    open->small = abi::As<rocprofd_dispatch_t>(record);
    return open;
  }
  if (size > sizeof open->small) {
    open->large = std::make_unique_for_overwrite<rocprofd_record_t[]>(size / sizeof record + 1);
    large_bytes_ += size;
  }
  std::memcpy(&open->record(), &record, size);
  return open;
}

inline void OpenWork::Erase(Table& table, Open& open) {
  const size_t size = abi::TotalSize(open.record());
  (table.has_ranges ? range_bytes_ : work_bytes_) -= size;
  table.records.Erase(IdOf(open.record()));
  if (!open.large) return;
  large_bytes_ -= size;
  open.large.reset();  // The map keeps erased values.
}

template <typename Visit>
void OpenWork::ForEach(abi::KindSet kinds, Visit visit) const {
  for (size_t kind = 0; kind < tables_.size(); ++kind) {
    if (!tables_[kind] || !(kinds & abi::KindBit(kind))) continue;
    for (Open* open : tables_[kind]->records.Values()) visit(*tables_[kind], *open);
  }
}

void OpenWork::Begin(const rocprofd_record_t& record, Emit emit) {
  if (record.status != ROCPROFD_WORK_IN_FLIGHT) return emit(record);
  Table& table = TableOf(record.kind);
  const bool would_grow =
      is_full_ && (!table.records.has_spare() || abi::TotalSize(record) > sizeof(Open::small));
  if (table.has_ranges && (range_bytes_ >= kMaxRangeBytes || would_grow)) {
    GiveUpOldestRanges(table, emit);
  }
  if (!table.has_ranges && (work_bytes_ >= kMaxWorkBytes || would_grow)) {
    overflow_.work = true;
  } else if (Insert(table, record) != nullptr) {
    return;
  }
  capture::RecordList copy;
  copy.Append(record).status = ROCPROFD_WORK_COMPLETION_NOT_SEEN;
  emit(*copy.begin());
}

bool OpenWork::Complete(const abi::Completion& completion, Emit emit) {
  Table* table =
      completion.operation < tables_.size() ? tables_[completion.operation].get() : nullptr;
  if (table == nullptr) return false;
  Open* open = table->records.Find(completion.correlation_id);
  if (open == nullptr) {
    const bool was_given_up = table->has_ranges && given_up_ids_.erase(completion.correlation_id);
    overflow_.range_ends |= was_given_up;
    return was_given_up;
  }
  if (table->has_ranges) {
    EndRange(completion, open->record());
  } else if (completion.status == ROCPROFD_WORK_IN_FLIGHT) {
    open->epoch = table->epoch;
    return true;
  } else {
    EndWork(completion, open->record());
  }
  emit(open->record());
  Erase(*table, *open);
  return true;
}

void OpenWork::Doubt(abi::KindSet kinds) {
  for (size_t kind = 0; kind < tables_.size(); ++kind) {
    if (tables_[kind] && (kinds & abi::KindBit(kind))) ++tables_[kind]->epoch;
  }
}

void OpenWork::Trust(abi::KindSet kinds) {
  ForEach(kinds, [](const Table& table, Open& open) {
    if (open.epoch != 0 && open.epoch + 1 == table.epoch) open.epoch = table.epoch;
  });
}

void OpenWork::CloseDoubtful(abi::KindSet kinds, Emit emit) {
  ForEach(kinds, [&](Table& table, Open& open) {
    if (open.epoch != table.epoch) CloseUnseen(table, open, emit);
  });
}

void OpenWork::CloseUnseen(Table& table, Open& open, Emit emit) {
  open.record().status = ROCPROFD_WORK_COMPLETION_NOT_SEEN;
  emit(open.record());
  Erase(table, open);
}

// Half of the ranges go at once, since finding the oldest takes a pass over all.
void OpenWork::GiveUpOldestRanges(Table& table, Emit emit) {
  std::vector<Open*> ranges = table.records.Values();
  const auto middle = ranges.begin() + (ranges.size() + 1) / 2;
  std::ranges::nth_element(ranges, middle, {}, [](Open* open) { return open->record().start_ns; });
  ranges.erase(middle, ranges.end());
  for (Open* open : ranges) {
    overflow_.ranges = true;
    if (given_up_ids_.size() < kMaxGivenUpIds && !is_full_) {
      given_up_ids_.insert(IdOf(open->record()));
    } else {
      overflow_.range_ends = true;
    }
    CloseUnseen(table, *open, emit);
  }
}

void OpenWork::ForEachInFlight(abi::KindSet kinds, Emit visit) const {
  ForEach(kinds, [&](const Table& table, Open& open) {
    if (open.epoch == table.epoch) visit(open.record());
  });
}

capture::RecordList OpenWork::List(rocprofd_work_status_t status) const {
  struct Listed {
    std::pair<uint64_t, uint64_t> start_and_id;
    const rocprofd_record_t* record;
    bool is_doubtful;
  };
  std::vector<Listed> all;
  ForEach(~abi::KindSet{0}, [&](const Table& table, Open& open) {
    const rocprofd_record_t& record = open.record();
    all.push_back({{record.start_ns, IdOf(record)}, &record, open.epoch != table.epoch});
  });
  std::ranges::sort(all, {}, &Listed::start_and_id);
  capture::RecordList list;
  list.Reserve(work_bytes_ + range_bytes_);
  for (const Listed& one : all) {
    list.Append(*one.record).status = one.is_doubtful ? ROCPROFD_WORK_COMPLETION_NOT_SEEN : status;
  }
  return list;
}

void OpenWork::Restore(const rocprofd_record_t& listed) {
  Open* open = Insert(TableOf(listed.kind), listed);
  if (open == nullptr) return;
  if (listed.status != ROCPROFD_WORK_IN_FLIGHT) open->epoch = 0;
  open->record().status = ROCPROFD_WORK_IN_FLIGHT;
}

void OpenWork::AddKernelsTo(absl::flat_hash_set<uint32_t>& kernel_ids) const {
  ForEach(abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH), [&](const Table&, Open& open) {
    kernel_ids.insert(abi::As<rocprofd_dispatch_t>(open.record()).kernel_id);
  });
}

size_t OpenWork::bytes() const {
  size_t bytes = large_bytes_ + given_up_ids_.capacity() * sizeof(uint64_t);
  for (const std::unique_ptr<Table>& table : tables_) bytes += table ? table->records.bytes() : 0;
  return bytes;
}

void OpenWork::Shrink() {
  for (const std::unique_ptr<Table>& table : tables_) {
    if (table && table->records.bytes() > kBytesWorthShrinking) table->records.Shrink();
  }
}

}  // namespace rocprofd::daemon

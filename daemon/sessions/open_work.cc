#include "daemon/sessions/open_work.h"

#include <algorithm>

namespace rocprofd::daemon {
namespace {

// About 600,000 dispatches, which is far more than a process's queues hold.
constexpr size_t kMaxWorkBytes = 64 << 20;
// About 200,000 with short names.
constexpr size_t kMaxRangeBytes = 16 << 20;
constexpr size_t kMaxGivenUpIds = 1'500'000;

uint32_t KernelOf(const rocprofd_record_t& record) {
  return abi::As<rocprofd_dispatch_t>(record).kernel_id;
}

uint64_t IdOf(const rocprofd_record_t& record) { return abi::As<rocprofd_work_t>(record).id; }

void Apply(const abi::Completion& completion, rocprofd_record_t& record) {
  if (record.kind == ROCPROFD_KIND_MARKER) {
    record.status = ROCPROFD_WORK_DONE;
    record.end_ns = std::max(record.start_ns, completion.end_ns);
    abi::As<rocprofd_marker_t>(record).end_thread_id = completion.thread_id;
  } else if (completion.status == ROCPROFD_WORK_COMPLETION_NOT_SEEN) {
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

void OpenWork::Begin(const rocprofd_record_t& record, Emit emit) {
  const bool in_flight = record.status == ROCPROFD_WORK_IN_FLIGHT;
  const bool is_range = record.kind == ROCPROFD_KIND_MARKER;
  if (in_flight && is_range && range_bytes_ >= kMaxRangeBytes) GiveUpOldestRanges(emit);
  if (in_flight && !is_range && work_bytes_ >= kMaxWorkBytes) {
    overflow_.work = true;
  } else if (in_flight) {
    if (Open* open = open_[record.kind].Insert(IdOf(record))) {
      Fill(*open, record);
      BytesOf(record) += abi::TotalSize(record);
      if (open->awaits_filter) unfiltered_ids_.push_back(IdOf(record));
      return;
    }
  }
  Open open;
  Fill(open, record);
  if (in_flight) open.record().status = ROCPROFD_WORK_COMPLETION_NOT_SEEN;
  if (PassesFilter(open)) emit(open.record());
}

void OpenWork::Fill(Open& open, const rocprofd_record_t& record) const {
  const auto* words = reinterpret_cast<const uint64_t*>(&record);
  const size_t count = abi::TotalSize(record) / sizeof(uint64_t);
  open.words.assign(words, words + count);
  open.awaits_filter = record.kind == ROCPROFD_KIND_KERNEL_DISPATCH && !filter_.keeps_all();
  if (record.kind != ROCPROFD_KIND_MARKER) {
    abi::As<rocprofd_work_t>(open.record()).submit_ns = record.start_ns;  // Now in nanoseconds.
  }
}

void OpenWork::Complete(std::span<const abi::Completion> completions, Emit emit) {
  FilterNewDispatches();
  for (const abi::Completion& completion : completions) {
    const auto of_kind = open_.find(completion.operation);
    Open* open = of_kind != open_.end() ? of_kind->second.Find(completion.correlation_id) : nullptr;
    if (open == nullptr) {  // It began before the session, was filtered out or was given up.
      overflow_.range_ends |= completion.operation == ROCPROFD_KIND_MARKER &&
                              given_up_ids_.erase(completion.correlation_id) != 0;
      continue;
    }
    Apply(completion, open->record());
    if (PassesFilter(*open)) emit(open->record());
    Erase(*open);
  }
}

void OpenWork::Abandon(rocprofd_work_status_t status, Emit emit) {
  for (Open* open : OldestFirst()) {
    open->record().status = status;
    if (PassesFilter(*open)) emit(open->record());
  }
  open_.clear();
  work_bytes_ = range_bytes_ = 0;
  given_up_ids_ = absl::flat_hash_set<uint64_t>();
  unfiltered_ids_.clear();
}

void OpenWork::ForEach(Emit visit) {
  for (Open* open : All()) visit(open->record());
}

void OpenWork::List(rocprofd_work_status_t status, Emit visit) {
  for (const Open* open : OldestFirst()) {
    Open copy = *open;
    copy.record().status = status;
    visit(copy.record());
  }
}

bool OpenWork::Keeps(const rocprofd_record_t& record) {
  const bool kept = record.kind != ROCPROFD_KIND_KERNEL_DISPATCH || filter_.keeps_all() ||
                    filter_.Keeps(KernelOf(record));
  filtered_out_ += !kept;
  return kept;
}

std::vector<OpenWork::Open*> OpenWork::All() {
  std::vector<Open*> all;
  for (auto& [kind, of_kind] : open_) of_kind.AppendValuesTo(all);
  return all;
}

std::vector<OpenWork::Open*> OpenWork::OldestFirst() {
  std::vector<Open*> all = All();
  std::ranges::sort(
      all, {}, [](Open* open) { return std::pair(open->record().start_ns, IdOf(open->record())); });
  return all;
}

// In the order of submission, whichever rings they came from. One whose symbol is still on its way
// is judged when it ends.
void OpenWork::FilterNewDispatches() {
  std::ranges::sort(unfiltered_ids_);
  for (const uint64_t id : unfiltered_ids_) {
    Open& open = *open_[ROCPROFD_KIND_KERNEL_DISPATCH].Find(id);
    if (filter_.Knows(KernelOf(open.record())) && !PassesFilter(open)) Erase(open);
  }
  unfiltered_ids_.clear();
}

bool OpenWork::PassesFilter(Open& open) {
  return !std::exchange(open.awaits_filter, false) || Keeps(open.record());
}

// Half at a time, since finding them takes a pass over all.
void OpenWork::GiveUpOldestRanges(Emit emit) {
  std::vector<Open*> ranges;
  open_[ROCPROFD_KIND_MARKER].AppendValuesTo(ranges);
  const auto middle = ranges.begin() + (ranges.size() + 1) / 2;
  std::ranges::nth_element(ranges, middle, {}, [](Open* open) { return open->record().start_ns; });
  ranges.erase(middle, ranges.end());
  overflow_.ranges = true;
  for (Open* open : ranges) {
    if (given_up_ids_.size() < kMaxGivenUpIds) {
      given_up_ids_.insert(IdOf(open->record()));
    } else {
      overflow_.range_ends = true;
    }
    open->record().status = ROCPROFD_WORK_COMPLETION_NOT_SEEN;
    emit(open->record());
    Erase(*open);
  }
}

void OpenWork::Erase(Open& open) {
  BytesOf(open.record()) -= abi::TotalSize(open.record());
  open_[open.record().kind].Erase(IdOf(open.record()));
  open.words.clear();  // Frees a long marker's text, since the map keeps erased values.
}

}  // namespace rocprofd::daemon

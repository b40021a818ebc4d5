#include "daemon/sessions/open_work.h"

#include <algorithm>

namespace rocprofd::daemon {
namespace {

// About 600,000 dispatches, which is far more than a process's queues hold.
constexpr size_t kMaxOpenBytes = 64 << 20;

uint32_t KernelOf(const rocprofd_record_t& record) {
  return abi::As<rocprofd_dispatch_t>(record).kernel_id;
}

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
  const auto* words = reinterpret_cast<const uint64_t*>(&record);
  const size_t size = abi::TotalSize(record);
  Open open{.words = {words, words + size / sizeof *words},
            .awaits_filter = record.kind == ROCPROFD_KIND_KERNEL_DISPATCH && !filter_.keeps_all()};
  if (record.kind != ROCPROFD_KIND_MARKER) {
    abi::As<rocprofd_work_t>(open.record()).submit_ns = record.start_ns;  // Now in nanoseconds.
  }
  const Key key{record.kind, abi::As<rocprofd_work_t>(record).id};
  if (record.status == ROCPROFD_WORK_IN_FLIGHT) {
    const bool awaits_filter = open.awaits_filter;
    if (bytes_ < kMaxOpenBytes && !open_.contains(key)) {
      open_.emplace(key, std::move(open));
      bytes_ += size;
      if (awaits_filter) unfiltered_ids_.push_back(key.second);
      return;
    }
    open.record().status = ROCPROFD_WORK_COMPLETION_NOT_SEEN;
  }
  if (PassesFilter(open)) emit(open.record());
}

void OpenWork::Complete(std::span<const abi::Completion> completions, Emit emit) {
  FilterNewDispatches();
  for (const abi::Completion& completion : completions) {
    const auto found = open_.find(Key{completion.operation, completion.correlation_id});
    if (found == open_.end()) continue;  // It began before the session, or was filtered out.
    Apply(completion, found->second.record());
    if (PassesFilter(found->second)) emit(found->second.record());
    Erase(found);
  }
}

void OpenWork::Abandon(rocprofd_work_status_t status, Emit emit) {
  std::vector<Open*> left;
  left.reserve(open_.size());
  for (auto& [key, open] : open_) left.push_back(&open);
  std::ranges::sort(left, {}, [](Open* open) {
    return std::pair(open->record().start_ns, abi::As<rocprofd_work_t>(open->record()).id);
  });
  for (Open* open : left) {
    open->record().status = status;
    if (PassesFilter(*open)) emit(open->record());
  }
  open_ = Map();
  bytes_ = 0;
  unfiltered_ids_.clear();
}

// In the order of submission, whichever rings they came from. One whose symbol is still on its way
// is judged when it ends.
void OpenWork::FilterNewDispatches() {
  std::ranges::sort(unfiltered_ids_);
  for (const uint64_t id : unfiltered_ids_) {
    const auto found = open_.find(Key{ROCPROFD_KIND_KERNEL_DISPATCH, id});
    if (filter_.Knows(KernelOf(found->second.record())) && !PassesFilter(found->second))
      Erase(found);
  }
  unfiltered_ids_.clear();
}

bool OpenWork::PassesFilter(Open& open) {
  if (!std::exchange(open.awaits_filter, false) || filter_.Keeps(KernelOf(open.record())))
    return true;
  ++filtered_out_;
  return false;
}

void OpenWork::Erase(Map::iterator open) {
  bytes_ -= abi::TotalSize(open->second.record());
  open_.erase(open);
}

}  // namespace rocprofd::daemon

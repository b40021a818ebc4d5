#include "daemon/process/work_summary.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "capture/copies.h"
#include "capture/unseen_work.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxListedQueues = 64;
constexpr size_t kMaxListedRanges = 16;

void DescribeCopies(const OpenWork& open_work, v1::Work& work) {
  open_work.ForEachInFlight(abi::KindBit(ROCPROFD_KIND_MEMORY_COPY), [&](const auto& copy) {
    if (capture::IsCopyByKernel(copy)) return;
    work.set_copies_in_flight(work.copies_in_flight() + 1);
    if (work.oldest_copy_ns() == 0 || copy.start_ns < work.oldest_copy_ns())
      work.set_oldest_copy_ns(copy.start_ns);
  });
}

void DescribeRanges(const OpenWork& open_work, v1::Work& work) {
  std::vector<const rocprofd_marker_t*> ranges;
  open_work.ForEachInFlight(abi::KindBit(ROCPROFD_KIND_MARKER), [&](const auto& range) {
    ranges.push_back(&abi::As<rocprofd_marker_t>(range));
  });
  const size_t listed = std::min(ranges.size(), kMaxListedRanges);
  std::ranges::partial_sort(ranges, ranges.begin() + listed, std::greater(), [](const auto* range) {
    return std::pair(range->record.start_ns, range->id);
  });
  for (size_t i = listed; i-- > 0;) {
    const rocprofd_record_t& range = ranges[i]->record;
    v1::OpenMarker& marker = *work.add_open_markers();
    marker.set_text(ValidUtf8(abi::DataOf(range).substr(0, abi::kMaxMarkerBytes)));
    marker.set_thread_id(range.thread_id);
    marker.set_start_ns(range.start_ns);
  }
}

void DescribeLosses(const Losses::Summary& losses, abi::KindSet traced, v1::Work& work) {
  for (const auto& [kind, count] : losses.drops) {
    const unsigned lost = kind == abi::kDroppedRangeEnds ? unsigned{ROCPROFD_KIND_MARKER} : kind;
    if (traced & abi::KindBit(lost)) work.set_dropped(work.dropped() + count);
  }
  for (const v1::Gap gap : losses.gaps) {
    // Despite these gaps, all work is still followed to its end.
    if (gap == v1::GAP_TIMES_TAKEN || capture::HidesNoWork(gap)) continue;
    if (capture::KindsHiddenBy(gap) != 0) work.add_unseen(gap);
    const bool lost_records = gap == v1::GAP_CORRUPT_DATA || gap == v1::GAP_OVER_QUOTA ||
                              gap == v1::GAP_TOO_MUCH_IN_FLIGHT || gap == v1::GAP_NO_ADDRESS_SPACE;
    work.set_dropped(work.dropped() + lost_records);
  }
}

void Add(const KernelTotal& total, v1::KernelTime& time) {
  time.set_gpu_id(total.gpu_id);
  time.set_calls(time.calls() + total.calls);
  time.set_total_ns(time.total_ns() + total.ns);
}

// Kernels with the same name on the same GPU are added up.
void DescribeKernels(std::span<const KernelTotal> totals, size_t count, KernelNamer& namer,
                     v1::Work& work) {
  std::map<uint32_t, v1::KernelTime> by_gpu;
  std::map<std::pair<uint32_t, std::string>, v1::KernelTime> by_name;
  for (const KernelTotal& total : totals) {
    if (total.calls == 0) continue;
    Add(total, by_gpu[total.gpu_id]);
    if (count != 0) Add(total, by_name[{total.gpu_id, total.NameBy(namer)}]);
  }
  for (auto& [gpu_id, time] : by_gpu) *work.add_gpus() = std::move(time);
  std::vector<v1::KernelTime*> longest;
  for (auto& [key, time] : by_name) {
    time.set_name(key.second);
    longest.push_back(&time);
  }
  std::ranges::stable_sort(longest, std::greater(), &v1::KernelTime::total_ns);
  longest.resize(std::min(count, longest.size()));
  for (v1::KernelTime* time : longest) *work.add_kernels() = std::move(*time);
}

}  // namespace

std::vector<Backlog> BacklogsOf(const ProcessModel& model,
                                std::span<const abi::BlockedQueue> blocked) {
  absl::flat_hash_map<uint32_t, std::pair<Backlog, uint32_t>> by_queue;  // With the kernel's id.
  model.open_work.ForEachInFlight(abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH),
                                  [&](const rocprofd_record_t& record) {
                                    const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
                                    auto& [backlog, kernel_id] = by_queue[dispatch.queue_id];
                                    ++backlog.dispatches;
                                    if (dispatch.work.id > backlog.first_id) return;
                                    backlog.gpu_id = dispatch.gpu_id;
                                    backlog.first_id = dispatch.work.id;
                                    backlog.since_ns = backlog.submit_ns = record.start_ns;
                                    kernel_id = dispatch.kernel_id;
                                  });
  for (const abi::BlockedQueue& queue : blocked) {
    Backlog& backlog = by_queue[queue.queue_id].first;
    backlog.gpu_id = queue.gpu_id;
    backlog.blocked = true;
    backlog.since_ns = queue.submitted;
  }
  std::vector<Backlog> backlogs;
  for (auto& [queue_id, entry] : by_queue) {
    if (model.names.FindDestruction(NameKey(ROCPROFD_KIND_QUEUE, queue_id))) continue;
    Backlog& backlog = backlogs.emplace_back(std::move(entry.first));
    backlog.queue_id = queue_id;
    backlog.kernel = model.names.FindKernel(entry.second);
    backlog.since_ns = std::max(backlog.since_ns, model.progress.LastEndNsOf(queue_id));
  }
  std::ranges::sort(backlogs, {}, [](const Backlog& backlog) {
    return std::pair(backlog.since_ns, backlog.queue_id);
  });
  return backlogs;
}

WorkSummary WorkSummary::Of(const ProcessModel& model, abi::KindSet traced,
                            std::span<const abi::BlockedQueue> blocked) {
  const Progress& progress = model.progress;
  WorkSummary summary{.backlogs = BacklogsOf(model, blocked), .totals = progress.totals()};
  v1::Work& work = summary.unnamed;
  work.set_traced_since_ns(progress.traced_since_ns());
  work.set_traced_from_start(progress.traced_from_start());
  work.set_last_end_ns(progress.last_end_ns());
  if (const KernelTotal* last = progress.last_kernel()) {
    summary.last_kernel = last->name;
    work.mutable_last_kernel()->set_gpu_id(last->gpu_id);
    work.mutable_last_kernel()->set_end_ns(progress.last_kernel_end_ns());
  }
  if (traced & abi::KindBit(ROCPROFD_KIND_MEMORY_COPY)) DescribeCopies(model.open_work, work);
  if (traced & abi::KindBit(ROCPROFD_KIND_MARKER)) DescribeRanges(model.open_work, work);
  DescribeLosses(model.losses.During({progress.traced_since_ns()}), traced, work);
  return summary;
}

v1::Work WorkSummary::Describe(size_t max_kernels, KernelNamer& namer) const {
  v1::Work work = unnamed;
  if (work.has_last_kernel()) work.mutable_last_kernel()->set_name(namer.NameOf(last_kernel));
  for (const Backlog& backlog :
       std::span(backlogs).first(std::min(backlogs.size(), kMaxListedQueues))) {
    v1::QueueActivity& queue = *work.add_queues();
    queue.set_gpu_id(backlog.gpu_id);
    queue.set_queue_id(backlog.queue_id);
    queue.set_in_flight(backlog.dispatches);
    if (backlog.dispatches != 0) queue.set_kernel(namer.NameOf(backlog.kernel));
    queue.set_blocked(backlog.blocked);
    queue.set_since_ns(backlog.since_ns);
  }
  DescribeKernels(totals, max_kernels, namer, work);
  return work;
}

}  // namespace rocprofd::daemon

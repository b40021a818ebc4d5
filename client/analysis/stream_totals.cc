#include "client/analysis/stream_totals.h"

#include <fmt/core.h>

#include <algorithm>

namespace rocprofd::analysis {
namespace {

constexpr int64_t kNoQueue = -1;
constexpr int64_t kOtherStreams = -2;
constexpr size_t kMaxQueues = 64;

}  // namespace

void StreamTotals::Add(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name) {
  const size_t index = IndexOf(process, dispatch.work, dispatch.gpu_id, dispatch.queue_id);
  StreamTotal& total = totals_[index];
  ++total.kernels;
  total.kernel_ns += DurationOf(dispatch.work.record);
  const uint64_t ns = kernel_ns_[{index, name}] += DurationOf(dispatch.work.record);
  if (ns >= total.top_kernel_ns) {
    total.top_kernel = name;
    total.top_kernel_ns = ns;
  }
  std::vector<uint32_t>& queues = total.queue_ids;
  const auto place = std::ranges::lower_bound(queues, dispatch.queue_id);
  if ((place == queues.end() || *place != dispatch.queue_id) && queues.size() < kMaxQueues) {
    queues.insert(place, dispatch.queue_id);
  }
}

void StreamTotals::Add(const Process& process, const rocprofd_copy_t& copy) {
  const uint32_t gpu_id = copy.source_gpu_id != 0 ? copy.source_gpu_id : copy.destination_gpu_id;
  StreamTotal& total = totals_[IndexOf(process, copy.work, gpu_id, std::nullopt)];
  total.bytes += copy.bytes;
  if (process.DispatchOf(copy) != 0) return;
  ++total.copies;
  total.copy_ns += DurationOf(copy.work.record);
}

size_t StreamTotals::IndexOf(const Process& process, const rocprofd_work_t& work, uint32_t gpu_id,
                             std::optional<uint32_t> queue_id) {
  capture::StreamTable& table = tables_[process.index];
  const uint32_t stream_id = table.IdOf(work);
  const bool goes_by_queue = stream_id == 0 && queue_id.has_value();
  std::tuple key(process.index, stream_id, goes_by_queue ? int64_t{*queue_id} : kNoQueue);
  const bool is_other = totals_.size() >= kMaxStreams && !indices_.contains(key);
  if (is_other) key = {process.index, 0, kOtherStreams};

  const auto [entry, is_new] = indices_.try_emplace(key, totals_.size());
  if (is_new) {
    std::string title = table.TitleOf(*process.catalog, work);
    if (goes_by_queue) title = fmt::format("queue {}", *queue_id);
    totals_.push_back({.process = &process,
                       .stream_id = std::get<1>(key),
                       .title = is_other ? "(other streams)" : title});
  }
  StreamTotal& total = totals_[entry->second];
  if (total.gpu == nullptr && gpu_id != 0) total.gpu = &view_.GpuOf(process, gpu_id);
  total.span.Include(work.record.start_ns);
  total.span.Include(work.record.end_ns);
  return entry->second;
}

std::vector<StreamTotal> StreamTotals::Finish() && {
  std::ranges::stable_sort(totals_, std::greater(), [](const StreamTotal& total) {
    return total.kernel_ns + total.copy_ns;
  });
  return std::move(totals_);
}

}  // namespace rocprofd::analysis

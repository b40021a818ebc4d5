#include "client/pc_sampling/dispatch_finder.h"

#include <algorithm>

namespace rocprofd::analysis {

absl::Status DispatchFinder::Read(CaptureView& view, const Process& process) {
  // A queue's first unfinished dispatch has been running since its last finished dispatch ended.
  struct Queue {
    uint32_t gpu_id = 0;
    uint64_t idle_since_ns = 0;
    std::optional<Dispatch> first_unfinished;
  };
  std::map<uint32_t, Queue> queues;
  auto add = [&](const Process&, const rocprofd_record_t& record) {
    const auto& raw = abi::As<rocprofd_dispatch_t>(record);
    const Dispatch dispatch{record.start_ns, IsTimed(record) ? record.end_ns : UINT64_MAX,
                            raw.work.id, process.CauseOf(record),
                            &process.catalog->KernelOf(raw.kernel_id)};
    Queue& queue = queues[raw.queue_id];
    queue.gpu_id = raw.gpu_id;
    if (IsTimed(record)) {
      by_gpu_[raw.gpu_id].push_back(dispatch);
      queue.idle_since_ns = std::max(queue.idle_since_ns, record.end_ns);
    } else if (UnfinishedStatusOf(record) != ROCPROFD_WORK_UNTIMED &&
               (!queue.first_unfinished || dispatch.id < queue.first_unfinished->id)) {
      queue.first_unfinished = dispatch;
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(view.ForEach({abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH), &process}, add));
  for (const auto& [id, queue] : queues) {
    if (!queue.first_unfinished) continue;
    Dispatch& running = by_gpu_[queue.gpu_id].emplace_back(*queue.first_unfinished);
    running.start_ns = std::max(running.start_ns, queue.idle_since_ns);
  }
  for (auto& [gpu_id, dispatches] : by_gpu_) {
    std::ranges::sort(dispatches, {}, &Dispatch::start_ns);
    uint64_t latest_ns = 0;
    for (Dispatch& dispatch : dispatches) {
      dispatch.latest_end_ns = latest_ns = std::max(latest_ns, dispatch.end_ns);
    }
  }
  return absl::OkStatus();
}

const DispatchFinder::Dispatch* DispatchFinder::Find(const rocprofd_pc_sample_t& sample,
                                                     const capture::Kernel* kernel) const {
  const auto gpu = by_gpu_.find(sample.gpu_id);
  if (gpu == by_gpu_.end()) return nullptr;
  const uint64_t time_ns = sample.record.start_ns;
  const Dispatch* found = nullptr;
  for (auto at = std::ranges::upper_bound(gpu->second, time_ns, {}, &Dispatch::start_ns);
       at != gpu->second.begin() && std::prev(at)->latest_end_ns > time_ns;) {
    --at;
    if (at->end_ns <= time_ns) continue;
    if (kernel != nullptr && kernel->mangled_name() != at->kernel->mangled_name()) continue;
    if (found != nullptr) return nullptr;
    found = &*at;
  }
  return found;
}

}  // namespace rocprofd::analysis

#include "client/analysis/gpu_activity.h"

#include <algorithm>

namespace rocprofd::analysis {
namespace {

// Sorting a batch is cheaper than keeping a heap.
constexpr size_t kRunsPerFlush = 256;

}  // namespace

void GpuActivity::Add(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name,
                      Total& total) {
  const rocprofd_record_t& record = dispatch.work.record;
  if (recent_ == nullptr || recent_->gpu_id != dispatch.gpu_id) {
    recent_ = &DeviceOf(process, dispatch.gpu_id);
  }
  Device& device = *recent_;
  device.pending.push_back(
      {record.start_ns, record.end_ns, BeganAt(record), &process, &total, name, record.thread_id});
  if (device.pending.size() >= device.next_flush) Flush(device, BeganAt(record));
}

GpuActivity::Device& GpuActivity::DeviceOf(const Process& process, uint32_t gpu_id) {
  const auto [entry, is_new] = devices_.try_emplace(gpu_id);
  if (is_new) {
    entry->second.gpu_id = gpu_id;
    entry->second.gpu = &view_.GpuOf(process, gpu_id);
    entry->second.time = BusyTime(view_.span(), options_.timeline_bins);
  }
  return entry->second;
}

// Whatever is submitted from now on starts no earlier than now.
void GpuActivity::Flush(Device& device, uint64_t now_ns) {
  std::vector<Run>& pending = device.pending;
  if (!std::ranges::is_sorted(pending, {}, &Run::start_ns)) {
    std::ranges::stable_sort(pending, {}, &Run::start_ns);
  }
  auto run = pending.begin();
  for (; run != pending.end() && run->start_ns <= now_ns; ++run) Count(device, *run);
  pending.erase(pending.begin(), run);
  device.next_flush = 2 * pending.size() + kRunsPerFlush;
}

inline void GpuActivity::Count(Device& device, const Run& run) {
  const uint64_t busy_until_ns = device.time.span().last_ns;
  const uint64_t idle_ns = device.time.Add(run.start_ns, run.end_ns);
  run.total->idle_before.Add(idle_ns);
  if (idle_ns > shortest_gap_ns_) KeepGap(device, run, idle_ns);
  if (run.end_ns >= busy_until_ns) device.last_to_end = run.name;

  report_.queue_wait.Add(run.start_ns - run.submit_ns);
  if (run.submit_ns >= busy_until_ns) report_.launch_latency.Add(run.start_ns - run.submit_ns);

  if (options_.ranks) {
    device.time_by_process.try_emplace(run.process, view_.span(), options_.timeline_bins)
        .first->second.Add(run.start_ns, run.end_ns);
  }
}

void GpuActivity::KeepGap(const Device& device, const Run& next, uint64_t idle_ns) {
  std::vector<Gap>& gaps = report_.gaps;
  auto length = [](const Gap& gap) { return gap.span.length_ns(); };
  if (gaps.size() == Report::kMaxGaps) gaps.pop_back();
  gaps.insert(std::ranges::upper_bound(gaps, idle_ns, std::greater(), length),
              {.gpu = device.gpu,
               .span = {next.start_ns - idle_ns, next.start_ns},
               .previous_kernel = device.last_to_end,
               .next_kernel = next.name,
               .process = next.process,
               .thread_id = next.thread_id,
               .submit_ns = next.submit_ns});
  if (gaps.size() == Report::kMaxGaps) shortest_gap_ns_ = length(gaps.back());
}

void GpuActivity::Finish() {
  for (const v1::Gpu* gpu : view_.gpus()) {
    GpuUse use{gpu, BusyTime(view_.span(), options_.timeline_bins)};
    for (auto& [gpu_id, device] : devices_) {
      if (device.gpu != gpu) continue;
      Flush(device, UINT64_MAX);
      use.time = device.time;
    }
    report_.gpus.push_back(std::move(use));
  }
}

std::vector<GpuUse> GpuActivity::UseBy(const Process& process) const {
  std::vector<GpuUse> uses;
  for (const auto& [gpu_id, device] : devices_) {
    const auto time = device.time_by_process.find(&process);
    if (time != device.time_by_process.end()) uses.push_back({device.gpu, time->second});
  }
  std::ranges::sort(uses, {}, [](const GpuUse& use) { return use.gpu->index(); });
  return uses;
}

}  // namespace rocprofd::analysis

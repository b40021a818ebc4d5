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
  if (!device.doubted_queues.empty()) [[unlikely]] {
    const auto doubted = device.doubted_queues.find({&process, dispatch.queue_id});
    if (doubted != device.doubted_queues.end() && doubted->second < dispatch.work.id) {
      device.doubted_queues.erase(doubted);
      device.pending.back().ends_doubt = true;
    }
  }
  if (device.pending.size() >= device.next_flush) Flush(device, BeganAt(record));
}

void GpuActivity::AddWithoutTimes(const Process& process, const rocprofd_dispatch_t& dispatch,
                                  NameId name) {
  Device& device = *(recent_ = &DeviceOf(process, dispatch.gpu_id));
  const auto [last_id, is_new] = device.doubted_queues.try_emplace({&process, dispatch.queue_id});
  last_id->second = std::max(last_id->second, dispatch.work.id);
  if (!is_new) return;
  const uint64_t ns = BeganAt(dispatch.work.record);
  device.pending.push_back({ns, ns, ns, &process, nullptr, name, dispatch.work.record.thread_id});
}

GpuActivity::Device& GpuActivity::DeviceOf(const Process& process, uint32_t gpu_id) {
  const auto [entry, is_new] = devices_.try_emplace(gpu_id);
  if (is_new) {
    entry->second.gpu_id = gpu_id;
    entry->second.gpu = &view_.GpuOf(process, gpu_id);
    entry->second.time = MakeBusyTime(blind_.gpu_ids.contains(gpu_id));
  }
  return entry->second;
}

BusyTime GpuActivity::MakeBusyTime(bool is_blind) const {
  BusyTime time(view_.span(), options_.timeline_bins);
  if (is_blind) time.SetBlind();
  return time;
}

BusyTime& GpuActivity::TimeOf(Device& device, const Process& process) {
  const auto [time, is_new] = device.time_by_process.try_emplace(&process);
  if (is_new) time->second = MakeBusyTime(blind_.process_keys.contains(process.key));
  return time->second;
}

void GpuActivity::BeginDoubt(Device& device, const Run& run) {
  if (!device.time.in_doubt()) device.first_doubted = run;
  device.time.BeginDoubt(run.submit_ns);
  if (options_.ranks) TimeOf(device, *run.process).BeginDoubt(run.submit_ns);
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
  if (run.total == nullptr) return BeginDoubt(device, run);
  const uint64_t busy_until_ns = device.time.span().last_ns;
  const bool in_doubt = device.time.in_doubt();
  const uint64_t idle_ns = device.time.Add(run.start_ns, run.end_ns);
  if (idle_ns > shortest_gap_ns_) KeepGap(device, in_doubt ? device.first_doubted : run, idle_ns);
  if (run.end_ns >= busy_until_ns) device.last_to_end = run.name;

  report_.queue_wait.Add(run.start_ns - run.submit_ns);
  if (!in_doubt) {
    run.total->idle_before.Add(idle_ns);
    if (run.submit_ns >= busy_until_ns) report_.launch_latency.Add(run.start_ns - run.submit_ns);
  }
  if (run.ends_doubt) device.time.EndDoubt();

  if (!options_.ranks) return;
  BusyTime& own_time = TimeOf(device, *run.process);
  own_time.Add(run.start_ns, run.end_ns);
  if (run.ends_doubt) own_time.EndDoubt();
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
    GpuUse use{gpu, MakeBusyTime(blind_.gpu_ids.contains(gpu->gpu_id()))};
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

#include "client/analysis/gpu_activity.h"

#include <algorithm>

namespace rocprofd::analysis {
namespace {

// Sorting a batch is cheaper than keeping a heap.
constexpr size_t kRunsPerFlush = 256;

using Phase = IdleCauses::Phase;

}  // namespace

GpuActivity::GpuActivity(CaptureView& view, const CodeLoads& loads, Report& report)
    : view_(view),
      report_(report),
      blind_(FindBlindSpots(view)),
      causes_(view, loads),
      start_up_left_(view.processes().size()) {
  if (!report.session.saw_start || !view.filter().keeps_every_record()) return;
  for (const Process& process : view.processes()) {
    start_up_left_[process.index] = process.dispatches / kStartUpDivisor;
  }
}

void GpuActivity::Add(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name,
                      Total& total) {
  const rocprofd_record_t& record = dispatch.work.record;
  if (recent_ == nullptr || recent_->gpu_id != dispatch.gpu_id) {
    recent_ = &DeviceOf(process, dispatch.gpu_id);
  }
  Device& device = *recent_;
  // The run is filled in place, since copying a struct that was just written stalls the processor.
  Run& run = device.pending.emplace_back();
  run.start_ns = record.start_ns;
  run.end_ns = record.end_ns;
  run.submit_ns = BeganAt(record);
  run.process = &process;
  run.total = &total;
  run.name = name;
  run.thread_id = record.thread_id;
  run.is_start_up = start_up_left_[process.index]-- > 0;
  if (!device.untimed_queues.empty()) [[unlikely]] {
    const auto untimed = device.untimed_queues.find({&process, dispatch.queue_id});
    if (untimed != device.untimed_queues.end() && untimed->second.last_id < dispatch.work.id) {
      device.untimed_queues.erase(untimed);
      run.ends_untimed_work = true;
    }
  }
  if (device.pending.size() >= device.next_flush) Flush(device, run.submit_ns);
}

void GpuActivity::AddWithoutTimes(const Process& process, const rocprofd_dispatch_t& dispatch,
                                  NameId name) {
  Device& device = *(recent_ = &DeviceOf(process, dispatch.gpu_id));
  const rocprofd_record_t& record = dispatch.work.record;
  const uint64_t ns = BeganAt(record);
  const auto [entry, is_new] = device.untimed_queues.try_emplace({&process, dispatch.queue_id});
  UntimedQueue& untimed = entry->second;
  untimed.last_id = std::max(untimed.last_id, dispatch.work.id);
  if (is_new) device.pending.push_back({ns, ns, ns, &process, nullptr, name, record.thread_id});
  if (record.status != ROCPROFD_WORK_IN_FLIGHT || untimed.in_flight) return;
  Flush(device, ns);
  untimed.in_flight = device.time.MarkAt(ns);
  if (report_.options.ranks) untimed.own_in_flight = TimeOf(device, process).MarkAt(ns);
}

GpuActivity::Device& GpuActivity::DeviceOf(const Process& process, uint32_t gpu_id) {
  const auto [entry, is_new] = devices_.try_emplace(gpu_id);
  if (is_new) {
    entry->second.gpu_id = gpu_id;
    entry->second.gpu = &view_.GpuOf(process, gpu_id);
    Pauses pauses;
    for (const Process& user : view_.processes()) {
      auto is_here = [&](const auto& queue) { return queue.second.gpu_id == gpu_id; };
      if (&user == &process || std::ranges::any_of(user.catalog->queues(), is_here))
        pauses.Add(view_, user);
    }
    entry->second.time = MakeBusyTime(blind_.gpu_ids.contains(gpu_id), std::move(pauses));
  }
  return entry->second;
}

BusyTime GpuActivity::MakeBusyTime(bool is_blind, Pauses pauses) const {
  BusyTime time(report_.session, std::move(pauses), report_.options.timeline_bins);
  if (is_blind || report_.session.omits_kernels) time.SetBlind();
  return time;
}

BusyTime& GpuActivity::TimeOf(Device& device, const Process& process) {
  const auto [time, is_new] = device.time_by_process.try_emplace(&process);
  if (is_new) {
    Pauses pauses;
    pauses.Add(view_, process);
    time->second = MakeBusyTime(blind_.process_keys.contains(process.key), std::move(pauses));
  }
  return time->second;
}

void GpuActivity::BeginUntimedWork(Device& device, const Run& run) {
  if (!device.time.has_untimed_work()) device.first_untimed = run;
  device.time.BeginUntimedWork(run.submit_ns);
  if (report_.options.ranks) TimeOf(device, *run.process).BeginUntimedWork(run.submit_ns);
}

// Counts the runs that started by `now_ns`. No later submission can start before them.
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

inline void GpuActivity::AddIdle(const Device& device, const Run& next, TimeSpan span,
                                 Phase phase) {
  causes_.Add({span, next.process, device.gpu_id, next.thread_id, next.submit_ns, phase});
}

inline void GpuActivity::Count(Device& device, const Run& run) {
  if (device.first.process == nullptr) device.first = run;
  if (run.total == nullptr) return BeginUntimedWork(device, run);
  const uint64_t busy_until_ns = device.time.working().last_ns;
  const bool has_untimed_work = device.time.has_untimed_work();
  const bool was_paused = device.time.was_paused(run.start_ns);
  const uint64_t idle_ns = device.time.Add(run.start_ns, run.end_ns);
  if (idle_ns != 0) {
    const Run& next = has_untimed_work ? device.first_untimed : run;
    const TimeSpan gap{busy_until_ns, busy_until_ns + idle_ns};
    AddIdle(device, next, gap, device.steady_since ? Phase::kSteady : Phase::kUnsteady);
    if (idle_ns > shortest_gap_ns_) KeepGap(device, next, gap);
  }
  if (run.end_ns >= busy_until_ns) device.last_to_end = run.name;
  if (!device.steady_since && !run.is_start_up)
    device.steady_since = device.time.MarkAt(run.start_ns);
  if (device.steady_since) run.total->steady_ns += run.end_ns - run.start_ns;

  report_.queue_wait.Add(run.start_ns - run.submit_ns);
  if (!has_untimed_work && !was_paused) {
    run.total->idle_before.Add(idle_ns);
    if (run.submit_ns >= busy_until_ns) report_.launch_latency.Add(run.start_ns - run.submit_ns);
  }
  if (run.ends_untimed_work) device.time.EndUntimedWork();

  if (!report_.options.ranks) return;
  BusyTime& own_time = TimeOf(device, *run.process);
  own_time.Add(run.start_ns, run.end_ns);
  if (run.ends_untimed_work) own_time.EndUntimedWork();
}

void GpuActivity::KeepGap(const Device& device, const Run& next, TimeSpan span) {
  std::vector<Gap>& gaps = report_.gaps;
  auto length = [](const Gap& gap) { return gap.span.length_ns(); };
  if (gaps.size() == Report::kMaxGaps) gaps.pop_back();
  gaps.insert(std::ranges::upper_bound(gaps, span.length_ns(), std::greater(), length),
              {.gpu = device.gpu,
               .span = span,
               .previous_kernel = device.last_to_end,
               .next_kernel = next.name,
               .process = next.process,
               .thread_id = next.thread_id,
               .submit_ns = next.submit_ns});
  if (gaps.size() == Report::kMaxGaps) shortest_gap_ns_ = length(gaps.back());
}

void GpuActivity::Finish(Device& device) {
  Flush(device, UINT64_MAX);
  auto keep_earliest = [](auto& earliest, const std::optional<BusyTime::Mark>& mark) {
    if (mark && (!earliest || mark->ns < earliest->ns)) earliest = mark;
  };
  std::optional<BusyTime::Mark> in_flight;
  absl::flat_hash_map<const Process*, std::optional<BusyTime::Mark>> own_in_flight;
  for (const auto& [queue, untimed] : device.untimed_queues) {
    keep_earliest(in_flight, untimed.in_flight);
    keep_earliest(own_in_flight[queue.first], untimed.own_in_flight);
  }
  device.time.Finish(in_flight);
  for (auto& [process, time] : device.time_by_process) time.Finish(own_in_flight[process]);

  AddIdle(device, device.first, device.time.idle_before(), Phase::kBeforeFirstKernel);
  if (device.time.has_untimed_work() && device.time.idle_after().length_ns() != 0) {
    AddIdle(device, device.first_untimed, device.time.idle_after(), Phase::kUnsteady);
  } else {
    causes_.AddAfterLastKernel(device.time.idle_after().length_ns());
  }
}

absl::Status GpuActivity::Finish() {
  for (auto& [gpu_id, device] : devices_) Finish(device);
  for (const v1::Gpu* gpu : view_.gpus()) {
    GpuUse& use =
        report_.gpus.emplace_back(gpu, MakeBusyTime(blind_.gpu_ids.contains(gpu->gpu_id())));
    const auto found = devices_.find(gpu->gpu_id());
    if (found == devices_.end() || found->second.gpu != gpu) continue;
    const Device& device = found->second;
    use.time = device.time;
    if (!device.steady_since) continue;
    use.steady = {device.steady_since->ns, use.time.working().last_ns};
    use.steady_busy_ns =
        use.time.busy_ns() - use.time.in_flight_ns() - device.steady_since->busy_ns;
  }
  ASSIGN_OR_RETURN(report_.idle, std::move(causes_).Finish());
  return absl::OkStatus();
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

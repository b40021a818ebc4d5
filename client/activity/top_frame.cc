#include "client/activity/top_frame.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "base/units.h"

namespace rocprofd::activity {
namespace {

using KernelTimes = google::protobuf::RepeatedPtrField<v1::KernelTime>;

// A process is shown as working until its work has stood still for this long.
constexpr uint64_t kStallNs = 2 * kSecond;

v1::KernelTime Sum(const KernelTimes& times) {
  v1::KernelTime sum;
  for (const v1::KernelTime& time : times) {
    sum.set_calls(sum.calls() + time.calls());
    sum.set_total_ns(sum.total_ns() + time.total_ns());
  }
  return sum;
}

Load Between(const v1::KernelTime& before, const v1::KernelTime& now, uint64_t interval_ns) {
  if (now.calls() <= before.calls()) return {};
  const uint64_t calls = now.calls() - before.calls();
  const uint64_t total_ns = now.total_ns() - std::min(now.total_ns(), before.total_ns());
  return {calls, total_ns, static_cast<double>(calls) * kSecond / interval_ns,
          static_cast<double>(total_ns) / interval_ns};
}

// Returns the process's counts in the earlier answer, or null if they are unknown.
const v1::Work* Baseline(const v1::Activity& before, const v1::ProcessActivity& process) {
  if (!process.has_work()) return nullptr;
  if (process.work().traced_since_ns() >= before.node().clock().boottime_ns()) {
    return &v1::Work::default_instance();
  }
  for (const v1::ProcessActivity& earlier : before.processes()) {
    if (earlier.process().key() == process.process().key() &&
        earlier.work().traced_since_ns() == process.work().traced_since_ns()) {
      return &earlier.work();
    }
  }
  return nullptr;
}

void AddKernels(const v1::Work& before, const v1::Work& now, uint64_t interval_ns,
                std::map<std::string_view, KernelRow>& rows) {
  std::map<std::pair<uint32_t, std::string_view>, const v1::KernelTime*> earlier;
  for (const v1::KernelTime& time : before.kernels()) earlier[{time.gpu_id(), time.name()}] = &time;
  const bool listed_all = Sum(before.kernels()).calls() == Sum(before.gpus()).calls();
  std::map<std::string_view, Load> loads;
  for (const v1::KernelTime& time : now.kernels()) {
    const auto found = earlier.find({time.gpu_id(), time.name()});
    if (found == earlier.end() && !listed_all) continue;
    const v1::KernelTime& base =
        found != earlier.end() ? *found->second : v1::KernelTime::default_instance();
    if (time.calls() > base.calls()) loads[time.name()].Add(Between(base, time, interval_ns));
  }
  for (const auto& [name, load] : loads) {
    KernelRow& row = rows[name];
    row.name = name;
    row.load.Add(load);
    ++row.processes;
  }
}

bool Uses(const v1::ProcessActivity& process, uint32_t gpu_id) {
  if (process.has_ending()) return false;
  if (std::ranges::count(process.holdings(), gpu_id, &v1::GpuHolding::gpu_id) != 0) return true;
  // For a process without an agent, `gpu_ids` lists the GPUs on which it has queues.
  if (process.process().agent_state() == v1::AGENT_STATE_ABSENT) {
    return std::ranges::count(process.process().gpu_ids(), gpu_id) != 0;
  }
  return std::ranges::count(process.work().gpus(), gpu_id, &v1::KernelTime::gpu_id) != 0 ||
         std::ranges::count(process.work().queues(), gpu_id, &v1::QueueActivity::gpu_id) != 0;
}

void AddGpus(const NodeAnswer& node, std::vector<GpuRow>& rows) {
  const v1::Activity& activity = *node.activity;
  for (const v1::Gpu& gpu : activity.node().gpus()) {
    const auto usage = std::ranges::find(activity.gpu_usage(), gpu.gpu_id(), &v1::GpuUsage::gpu_id);
    GpuRow& row = rows.emplace_back(
        GpuRow{&node, &gpu,
               usage != activity.gpu_usage().end() ? &*usage : &v1::GpuUsage::default_instance()});
    for (const v1::ProcessActivity& process : activity.processes()) {
      row.processes += Uses(process, gpu.gpu_id());
    }
  }
}

}  // namespace

void Load::Add(const Load& other) {
  calls += other.calls;
  total_ns += other.total_ns;
  calls_per_second += other.calls_per_second;
  share += other.share;
}

uint64_t ProcessRow::VramBytes() const {
  uint64_t bytes = 0;
  for (const v1::GpuHolding& holding : status.activity->holdings()) bytes += holding.vram_bytes();
  return bytes;
}

TopFrame MakeTopFrame(std::span<const NodeAnswer> before, std::span<const NodeAnswer> now) {
  TopFrame frame{.nodes = now};
  std::map<std::string_view, KernelRow> kernels;
  for (size_t i = 0; i < now.size(); ++i) {
    if (!now[i].activity.ok()) continue;
    AddGpus(now[i], frame.gpus);
    const v1::Activity* earlier =
        !before.empty() && before[i].activity.ok() ? &*before[i].activity : nullptr;
    const uint64_t now_ns = now[i].activity->node().clock().boottime_ns();
    const uint64_t then_ns = earlier ? earlier->node().clock().boottime_ns() : now_ns;
    for (const v1::ProcessActivity& process : now[i].activity->processes()) {
      if (process.has_ending()) continue;
      ProcessRow& row = frame.processes.emplace_back(ProcessRow{Assess(now[i], process, kStallNs)});
      const v1::Work* base = then_ns < now_ns ? Baseline(*earlier, process) : nullptr;
      if (base == nullptr) continue;
      row.load = Between(Sum(base->gpus()), Sum(process.work().gpus()), now_ns - then_ns);
      AddKernels(*base, process.work(), now_ns - then_ns, kernels);
    }
  }
  std::ranges::stable_sort(frame.processes, {}, [](const ProcessRow& row) {
    const v1::Process& process = row.status.process();
    return std::tuple(std::string_view(process.job()), !process.has_rank(), process.rank());
  });
  for (const auto& [name, row] : kernels) frame.kernels.push_back(row);
  std::ranges::stable_sort(frame.kernels, std::greater(),
                           [](const KernelRow& row) { return row.load.share; });
  return frame;
}

}  // namespace rocprofd::activity

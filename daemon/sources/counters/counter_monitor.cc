#include "daemon/sources/counters/counter_monitor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "daemon/host/topology.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

constexpr char kFlops[] = "FLOPS";
constexpr char kReadBytes[] = "HBM_READ_BYTES";
constexpr char kWrittenBytes[] = "HBM_WRITE_BYTES";
constexpr char kOccupancy[] = "OccupancyPercent";

// Figures are means over this many turns of each group.
constexpr size_t kRounds = 4;
// A user's sessions often come one after another, and each start of a child preempts the GPU.
constexpr uint64_t kRetryNs = kSecond;
// The wait doubles with each failure in a row, up to this.
constexpr uint64_t kMaxRetryNs = 300 * kSecond;

}  // namespace

CounterMonitor::CounterMonitor(Services& services, const GpuLeases& leases,
                               DeviceCountersPool& pool, std::shared_ptr<CounterCatalogs> catalogs)
    : services_(services),
      leases_(leases),
      pool_(pool),
      catalogs_(std::move(catalogs)),
      is_on_(services.options.counters.for_metrics) {}

uint64_t CounterMonitor::Tick(uint64_t now_ns) {
  if (!is_on_) return kNever;
  if (now_ns >= next_plan_ns_) Replan();
  uint64_t due_ns = next_plan_ns_;
  for (auto& [gpu_id, gpu] : gpus_) due_ns = std::min(due_ns, Advance(gpu, now_ns));
  return due_ns;
}

void CounterMonitor::Stop() {
  is_on_ = false;
  gpus_.clear();
}

std::vector<std::shared_ptr<const CounterMonitor::Planned>> CounterMonitor::PlanAll(
    CounterCatalogs& catalogs) {
  v1::Counting counting;
  counting.set_turn_length(1);
  for (const char* name : {kFlops, kReadBytes, kWrittenBytes, kOccupancy}) {
    counting.mutable_request()->add_names(name);
  }
  std::vector<std::shared_ptr<const Planned>> all;
  for (const v1::Node node = ReadNode(); const v1::Gpu& gpu : node.gpus()) {
    const auto plan = catalogs.Plan(gpu, counting);
    auto evaluator = plan.ok() ? counters::Evaluator::Create((*plan)->plan) : plan.status();
    if (!evaluator.ok()) {
      LogWarning("--metrics-counters leaves out " + MessageOf(evaluator.status()));
      continue;
    }
    all.push_back(std::make_shared<Planned>(Planned{{gpu, *plan}, *std::move(evaluator)}));
  }
  return all;
}

// GPUs get other ids when the driver is reloaded, or they are repartitioned.
void CounterMonitor::Replan() {
  next_plan_ns_ = kNever;
  services_.loop.Offload(
      "counter-monitor", lifetime_, [catalogs = catalogs_] { return PlanAll(*catalogs); },
      [this](const std::vector<std::shared_ptr<const Planned>>& all) {
        std::map<uint32_t, Gpu> earlier = std::exchange(gpus_, {});
        if (!is_on_) return;
        for (const auto& planned : all) {
          const uint32_t gpu_id = planned->gpu.description.gpu_id();
          gpus_[gpu_id] = earlier.contains(gpu_id) ? std::move(earlier[gpu_id]) : Gpu{planned};
        }
        if (all.empty()) next_plan_ns_ = services_.loop.NowNs() + kMaxRetryNs;
      });
}

uint64_t CounterMonitor::Advance(Gpu& gpu, uint64_t now_ns) {
  if (gpu.counters == nullptr) {
    if (now_ns < gpu.next_try_ns) return gpu.next_try_ns;
    gpu.next_try_ns = now_ns + kRetryNs;
    const uint32_t gpu_id = gpu.planned->gpu.description.gpu_id();
    gpu.counters = pool_
                       .Start({.lease = {.gpu_ids = {gpu_id}, .mode = GpuMode::kCounterMonitoring},
                               .gpus = {gpu.planned->gpu},
                               .interval_ns = services_.options.counters.metrics_interval_ns})
                       .value_or(nullptr);
    return gpu.next_try_ns;
  }
  for (CounterChild& child : gpu.counters->children()) {
    for (CounterChild::Reading& reading : child.TakeReadings()) {
      gpu.recent.push_back(std::move(reading));
      gpu.failures = 0;
      if (!child.why_blind().empty()) Warn(gpu, "has no FLOP/s or occupancy: " + child.why_blind());
    }
    if (!child.error().empty()) Warn(gpu, "is not counted: " + child.error());
  }
  while (gpu.recent.size() > kRounds * gpu.planned->gpu.counting->settings.group_count) {
    gpu.recent.pop_front();
  }
  const bool has_failed = gpu.counters->AllHaveReached(CounterChild::State::kCleaningUp);
  if (!has_failed && !leases_.IsWantedBySession(*gpu.counters->lease())) return kNever;
  gpu.counters = nullptr;
  gpu.recent.clear();
  gpu.failures = std::min(gpu.failures + has_failed, 16);
  gpu.next_try_ns = now_ns + std::min(kRetryNs << gpu.failures, kMaxRetryNs);
  if (has_failed) next_plan_ns_ = std::min(next_plan_ns_, gpu.next_try_ns);
  return now_ns;
}

void CounterMonitor::Warn(Gpu& gpu, const std::string& warning) {
  if (std::exchange(gpu.last_warning, warning) == warning) return;
  LogWarning(fmt::format("for --metrics-counters, GPU {} {}", gpu.planned->gpu.description.index(),
                         warning));
}

std::map<uint32_t, CounterFigures> CounterMonitor::Read() const {
  std::map<uint32_t, CounterFigures> figures;
  for (const auto& [gpu_id, gpu] : gpus_) figures[gpu_id] = FiguresOf(gpu);
  return figures;
}

// Each counter has had its own share of the time, so the formulas are given rates.
CounterFigures CounterMonitor::FiguresOf(const Gpu& gpu) {
  if (gpu.recent.empty()) return {};
  const auto& [plan, settings] = *gpu.planned->gpu.counting;
  const bool sees_waves = gpu.counters->children().front().why_blind().empty();
  std::vector<std::vector<double>> rates(plan.definitions_size());
  std::vector<double> seconds(plan.definitions_size());
  for (const auto& [report, bytes] : gpu.recent) {
    if (report.group >= settings.group_count) continue;
    const abi::CounterSettings::Group& group = settings.groups[report.group];
    if (bytes.size() != settings.ValuesOf(group) * sizeof(uint64_t)) continue;
    const char* next = bytes.data();
    for (int i = 0; i < group.event_count; ++i) {
      const uint32_t counter = plan.groups(static_cast<int>(report.group)).counters(i);
      seconds[counter] += static_cast<double>(report.end_ns - report.start_ns) / kSecond;
      rates[counter].resize(settings.ValuesOf(group.events[i]));
      for (double& rate : rates[counter]) {
        uint64_t value = 0;
        std::memcpy(&value, std::exchange(next, next + sizeof value), sizeof value);
        rate += static_cast<double>(value);
      }
    }
  }
  for (int counter = 0; counter < plan.definitions_size(); ++counter) {
    if (!sees_waves && plan.definitions(counter).block() == "SQ") rates[counter].clear();
    for (double& rate : rates[counter]) rate /= seconds[counter];
  }

  const counters::Evaluator& evaluator = gpu.planned->evaluator;
  const auto evaluate = [&](const char* name) -> std::optional<double> {
    const uint32_t metric = evaluator.IndexOf(name).value();
    const auto is_missing = [&](uint32_t counter) { return rates[counter].empty(); };
    if (std::ranges::any_of(evaluator.InputsOf(metric), is_missing)) return std::nullopt;
    // An idle GPU's occupancy is a division by zero.
    return evaluator
        .Evaluate(metric, [&](uint32_t counter) { return std::span<const double>(rates[counter]); })
        .value_or(0);
  };
  CounterFigures figures{true, evaluate(kFlops), evaluate(kReadBytes), evaluate(kWrittenBytes)};
  if (const std::optional<double> percent = evaluate(kOccupancy))
    figures.occupancy = *percent / 100;
  return figures;
}

}  // namespace rocprofd::daemon

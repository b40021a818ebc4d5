#include "daemon/api/metrics/families.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

namespace rocprofd::daemon {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

Labels With(Labels labels, const Labels& more) {
  labels.insert(labels.end(), more.begin(), more.end());
  return labels;
}

// The label gpu_id is the GPU's index, as in AMD's exporter, and not the driver's gpu_id.
Labels LabelsOf(const v1::Gpu& gpu) { return {{"gpu_id", std::to_string(gpu.index())}}; }

const char* NameOf(GpuMode mode) {
  switch (mode) {
    case GpuMode::kWaveRegisters:
      return "debugfs_sampling";
    case GpuMode::kBarRegisters:
      return "pci_bar_sampling";
    case GpuMode::kKfdSampling:
      return "kfd_sampling";
    case GpuMode::kDispatchCounting:
      return "dispatch_counters";
    case GpuMode::kDeviceCounting:
      return "device_counters";
    case GpuMode::kThreadTrace:
    case GpuMode::kCounterMonitoring:
    case GpuMode::kCleanup:
      break;
  }
  return "thread_trace";
}

class Page {
 public:
  explicit Page(const Readings& readings) : readings_(readings) {}

  std::vector<prometheus::MetricFamily> Build() && {
    for (int i = 0; i < readings_.node.gpus_size(); ++i) {
      AddGpu(readings_.node.gpus(i), readings_.usages[i]);
      AddHealth(LabelsOf(readings_.node.gpus(i)), readings_.health[i]);
      AddCounters(readings_.node.gpus(i));
      AddLeases(readings_.node.gpus(i));
    }
    for (const WorkloadFigures& figures : readings_.daemon.workloads) AddDispatches(figures);
    AddProcesses();
    for (const auto& [workload, time] : readings_.gpu_times) AddGpuTime(workload, time);
    AddSessionsAndDrops();
    AddCost();
    return std::move(families_);
  }

 private:
  // A name that ends in _total is a counter's.
  void Add(std::string_view name, const char* help, const Labels& labels, double value) {
    auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
    if (family == families_.end()) {
      using enum prometheus::MetricType;
      family = families_.insert(
          family, {std::string(name), help, name.ends_with("_total") ? Counter : Gauge});
    }
    prometheus::ClientMetric& metric = family->metric.emplace_back();
    metric.label = With({{"hostname", readings_.node.hostname()}}, labels);
    std::erase_if(metric.label, [](const auto& label) { return label.value.empty(); });
    metric.counter.value = metric.gauge.value = value;
  }

  // Returns nothing if the workload's GPU has gone.
  std::optional<Labels> WorkloadLabels(const Workload& workload) const {
    const auto& gpus = readings_.node.gpus();
    const auto gpu = std::ranges::find(gpus, workload.gpu_id, &v1::Gpu::gpu_id);
    if (gpu == gpus.end()) return std::nullopt;
    std::string user;
    if (workload.uid) {
      const auto name = readings_.user_names.find(*workload.uid);
      user = name != readings_.user_names.end() ? name->second : std::to_string(*workload.uid);
    }
    return With(LabelsOf(*gpu), {{"job_id", workload.job},
                                 {"job_user", user},
                                 {"namespace", workload.pod_namespace},
                                 {"pod", workload.pod},
                                 {"pod_uuid", workload.pod_uid},
                                 {"container", workload.container}});
  }

  void AddGpu(const v1::Gpu& gpu, const v1::GpuUsage& usage) {
    const Labels labels = LabelsOf(gpu);
    Add("rocprofd_gpu_info", "Describes a GPU.",
        With(labels, {{"card_series", gpu.name()},
                      {"architecture", gpu.architecture()},
                      {"pci_address", gpu.pci_address()}}),
        1);
    Add("rocprofd_gpu_sensors_up", "Whether the driver answered in time.", labels,
        !usage.unresponsive());
    if (usage.has_busy_percent()) {
      Add("rocprofd_gpu_busy_ratio", "How busy the driver says the GPU is.", labels,
          usage.busy_percent() / 100.0);
    }
    if (usage.has_vram_used_bytes()) {
      Add("rocprofd_gpu_memory_used_bytes", "VRAM in use.", labels, usage.vram_used_bytes());
    }
    if (usage.has_vram_total_bytes()) {
      Add("rocprofd_gpu_memory_size_bytes", "All the VRAM.", labels, usage.vram_total_bytes());
    }
    if (usage.has_power_watts()) {
      Add("rocprofd_gpu_power_watts", "The package's power.", labels, usage.power_watts());
    }
    if (usage.has_temperature_celsius()) {
      Add("rocprofd_gpu_temperature_celsius", "The junction's temperature, or else the edge's.",
          labels, usage.temperature_celsius());
    }
  }

  // After "rocprofd_", these names begin as those of AMD's exporter do.
  void AddHealth(const Labels& labels, const GpuHealth& health) {
    auto add = [&](std::string_view name, const char* help, const Labels& more, auto value) {
      if (value) Add(name, help, With(labels, more), *value);
    };
    constexpr char kClockHelp[] = "The frequency of the shaders, or of the memory.";
    add("rocprofd_gpu_clock_hertz", kClockHelp, {{"clock_type", "system"}}, health.shader_hertz);
    add("rocprofd_gpu_clock_hertz", kClockHelp, {{"clock_type", "memory"}}, health.memory_hertz);
    const MetricsTable& firmware = health.firmware;
    add("rocprofd_gpu_energy_consumed_joules_total", "The package's energy.", {},
        firmware.energy_joules);
    add("rocprofd_gpu_throttled", "Whether the firmware holds the clocks back now.", {},
        firmware.is_throttled);
    add("rocprofd_gpu_violation_current_accumulated_total",
        "How often the firmware has looked whether to throttle.", {}, firmware.looks);
    for (size_t i = 0; i < firmware.violations.size(); ++i) {
      add("rocprofd_gpu_violation_residency_accumulated_total",
          "How often the firmware has found a reason to throttle.",
          {{"reason", MetricsTable::kViolations[i]}}, firmware.violations[i]);
    }
    for (const auto& [block, errors] : health.ecc) {
      add("rocprofd_gpu_ecc_correct_total", "Errors that ECC has corrected.", {{"block", block}},
          errors.corrected);
      add("rocprofd_gpu_ecc_uncorrect_total", "Errors that ECC could not correct.",
          {{"block", block}}, errors.uncorrected);
      add("rocprofd_gpu_ecc_deferred_total", "Uncorrected errors in data that is yet to be used.",
          {{"block", block}}, errors.deferred);
    }
    for (const MetricsTable::XgmiLink& link : firmware.xgmi_links) {
      const Labels of_link = With(labels, {{"link_index", std::to_string(link.index)}});
      Add("rocprofd_gpu_xgmi_link_rx_bytes_total", "Data read over an XGMI link.", of_link,
          link.read_bytes);
      Add("rocprofd_gpu_xgmi_link_tx_bytes_total", "Data written over an XGMI link.", of_link,
          link.written_bytes);
    }
  }

  void AddGpuTime(const Workload& workload, const GpuTime& time) {
    const std::optional<Labels> labels = WorkloadLabels(workload);
    if (!labels) return;
    Add("rocprofd_workload_held_seconds_total", "For how long it has had a queue or VRAM there.",
        *labels, static_cast<double>(time.held_ns) / kSecond);
    Add("rocprofd_workload_busy_seconds_total", "The part of that in which it ran kernels.",
        *labels, static_cast<double>(time.busy_ns) / kSecond);
    Add("rocprofd_workload_idle_seconds_total", "The part of that in which it ran none.", *labels,
        static_cast<double>(time.idle_ns) / kSecond);
    if (time.joules) {
      Add("rocprofd_workload_energy_joules_total", "Its share of the GPU's energy.", *labels,
          *time.joules);
    }
  }

  void AddCounters(const v1::Gpu& gpu) {
    const auto found = readings_.daemon.counters.find(gpu.gpu_id());
    if (found == readings_.daemon.counters.end()) return;
    const CounterFigures& figures = found->second;
    const auto add = [&](std::string_view name, const char* help, std::optional<double> value) {
      if (value) Add(name, help, LabelsOf(gpu), *value);
    };
    add("rocprofd_gpu_counters_up", "Whether monitoring has the GPU's hardware counters.",
        figures.is_counting);
    add("rocprofd_gpu_flops_per_second", "Floating-point operations, vector and matrix.",
        figures.flops_per_second);
    add("rocprofd_gpu_memory_read_bytes_per_second", "What L2 reads from HBM and the fabric.",
        figures.read_bytes_per_second);
    add("rocprofd_gpu_memory_written_bytes_per_second", "What L2 writes to HBM and the fabric.",
        figures.written_bytes_per_second);
    add("rocprofd_gpu_occupancy_ratio", "The share of wave slots in use while the GPU is busy.",
        figures.occupancy);
  }

  void AddLeases(const v1::Gpu& gpu) {
    using enum GpuMode;
    using enum GpuLease::State;
    for (const GpuMode mode : {kWaveRegisters, kBarRegisters, kKfdSampling, kThreadTrace,
                               kDispatchCounting, kDeviceCounting}) {
      for (const GpuLease::State state : {kHeld, kWaiting}) {
        auto is_such = [&](const GpuLease& lease) {
          return lease.state() == state && lease.request().mode == mode &&
                 std::ranges::count(lease.request().gpu_ids, gpu.gpu_id()) != 0;
        };
        Add("rocprofd_leases", "Claims on a GPU's profiling hardware.",
            With(LabelsOf(gpu),
                 {{"mode", NameOf(mode)}, {"state", state == kHeld ? "held" : "waiting"}}),
            std::ranges::count_if(readings_.daemon.leases, is_such));
      }
    }
  }

  void AddDispatches(const WorkloadFigures& figures) {
    const std::optional<Labels> labels = WorkloadLabels(figures.workload);
    if (!labels) return;
    Add("rocprofd_dispatches_in_flight", "Dispatches whose end has not been seen.", *labels,
        figures.in_flight);
    Add("rocprofd_oldest_dispatch_age_seconds",
        "The longest that a dispatch in flight has been at the head of its queue.", *labels,
        static_cast<double>(figures.oldest_age_ns) / kSecond);
    if (!readings_.daemon.dropped_from_metrics) return;
    Add("rocprofd_kernel_seconds_total", "The time of the kernels that have ended.", *labels,
        figures.all_kernels.seconds);
    Add("rocprofd_kernel_dispatches_total", "The kernels that have ended.", *labels,
        figures.all_kernels.dispatches);
    for (const auto& [kernel, counters] : figures.top_kernels) {
      const Labels named = With(*labels, {{"kernel", kernel}});
      Add("rocprofd_top_kernel_seconds_total", "A kernel's time while it is among the top.", named,
          counters.seconds);
      Add("rocprofd_top_kernel_dispatches_total", "A kernel's runs while it is among the top.",
          named, counters.dispatches);
    }
  }

  void AddProcesses() {
    std::map<pid_t, v1::AgentState> states = readings_.daemon.agents;
    for (const pid_t pid : readings_.users.pids) states.try_emplace(pid, v1::AGENT_STATE_ABSENT);
    std::map<v1::AgentState, uint32_t> counts;
    for (const auto& [pid, state] : states) ++counts[state];
    for (const auto& [state, name] :
         {std::pair(v1::AGENT_STATE_ABSENT, "absent"),
          std::pair(v1::AGENT_STATE_PASSIVE, "passive"), std::pair(v1::AGENT_STATE_IDLE, "idle"),
          std::pair(v1::AGENT_STATE_RECORDING, "recording")}) {
      Add("rocprofd_processes", "GPU processes, by the state of their agent.", {{"agent", name}},
          counts[state]);
    }
    for (const auto& [workload, holding] : readings_.users.holdings) {
      const std::optional<Labels> labels = WorkloadLabels(workload);
      if (!labels) continue;
      Add("rocprofd_workload_processes", "Processes that have a queue or VRAM on the GPU.", *labels,
          holding.processes);
      Add("rocprofd_workload_memory_used_bytes", "Their VRAM.", *labels, holding.vram_bytes);
      if (!readings_.daemon.dropped_from_metrics) continue;
      const auto unseen = readings_.daemon.unseen_processes.find(workload);
      Add("rocprofd_unseen_processes", "Processes with work that the dispatch metrics lack.",
          *labels, unseen != readings_.daemon.unseen_processes.end() ? unseen->second : 0);
    }
  }

  void AddSessionsAndDrops() {
    const DaemonReading& daemon = readings_.daemon;
    constexpr char kSessionsHelp[] = "The sessions that the daemon holds.";
    Add("rocprofd_sessions", kSessionsHelp, {{"state", "live"}}, daemon.live_sessions);
    Add("rocprofd_sessions", kSessionsHelp, {{"state", "finished"}}, daemon.finished_sessions);
    Add("rocprofd_stored_bytes", "What they count against disk quotas.", {}, daemon.stored_bytes);
    Add("rocprofd_agent_dropped_records_total", "Records that agents had no room for.", {},
        daemon.dropped_by_agents);
    Add("rocprofd_session_dropped_records_total", "Records that sessions lack, for any reason.", {},
        daemon.dropped_from_sessions);
    if (daemon.dropped_from_metrics) {
      Add("rocprofd_uncounted_records_total", "Records that the dispatch metrics may lack.", {},
          *daemon.dropped_from_metrics);
    }
  }

  // These metrics have the names that every Prometheus client uses.
  void AddCost() {
    const ProcessCost& cost = readings_.cost;
    Add("rocprofd_build_info", "The daemon's version.",
        {{"version", readings_.node.daemon_version()}}, 1);
    Add("process_cpu_seconds_total", "The daemon's CPU time.", {}, cost.cpu_seconds);
    Add("process_resident_memory_bytes", "The daemon's resident memory.", {}, cost.resident_bytes);
    Add("process_open_fds", "The daemon's open descriptors.", {}, cost.open_files);
    Add("process_max_fds", "The daemon's limit on descriptors.", {}, cost.max_files);
    Add("process_start_time_seconds", "When the daemon started, in Unix time.", {},
        static_cast<double>(readings_.started_unix_ns) / kSecond);
  }

  const Readings& readings_;
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace

std::vector<prometheus::MetricFamily> ToFamilies(const Readings& readings) {
  return Page(readings).Build();
}

}  // namespace rocprofd::daemon

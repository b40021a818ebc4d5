#include "daemon/config/flags.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <bit>

#include "base/flags.h"
#include "daemon/config/address.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kMinFlightRecorderBytes = 64 * kKB;
constexpr double kMinBytesWithoutUnit = kMB;

absl::StatusOr<uint64_t> ParseRingSize(std::string_view text) {
  ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(text));
  if (std::has_single_bit(bytes) && bytes >= abi::kMinBudgetBytes && bytes <= abi::kMaxBudgetBytes)
    return bytes;
  return absl::InvalidArgumentError("a ring's size is a power of two from 512KB to 1GB");
}

absl::StatusOr<uint64_t> ParseFlightRecorderSize(std::string_view text) {
  ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(text));
  if (bytes >= kMinFlightRecorderBytes && bytes <= 4 * kGB) return bytes;
  return absl::InvalidArgumentError("a flight recorder's size is from 64KB to 4GB");
}

CLI::Option* AddPath(CLI::App& app, const std::string& name, std::string& path, const char* type,
                     const std::string& help) {
  return app.add_option(name, path, help)->type_name(type);
}

void AddAddress(CLI::App& app, const std::string& name, std::string& address,
                const std::string& help) {
  auto check = [](const std::string& text) {
    return text.empty() ? "" : MessageOf(ParseAddress(text).status());
  };
  app.add_option(name, address, help)->check(check)->type_name("HOST:PORT");
}

template <typename Count>
void AddCount(CLI::App& app, const std::string& name, Count& count, int64_t most,
              const std::string& help) {
  app.add_option(name, count, help)
      ->check(CLI::Range(int64_t{0}, most).description(""))
      ->type_name("COUNT");
}

void AddNodeFlags(CLI::App& app, Options& options) {
  AddPath(app, "--runtime-dir", options.runtime_dir, "DIR",
          "Where agents and clients find the sockets")
      ->envname(abi::kRuntimeDirVariable)
      ->capture_default_str();
  AddPath(app, "--state-dir", options.state_dir, "DIR", "Where sessions are stored")
      ->capture_default_str();
  AddPath(app, "--kubelet-log-dir", options.kubelet_log_dir, "DIR",
          "Has the kubelet's pods/ and containers/, which name pods")
      ->capture_default_str();
  AddDuration(app, "--retention", options.retention_ns, "How long a finished session is kept (7d)");
  app.add_option("--ring-size", options.ring_bytes,
                 "Shared memory for each recording process (16MB)")
      ->transform(Parsed(ParseRingSize))
      ->type_name("SIZE");
  AddSize(app, "--node-memory-limit", options.node_limits.memory_bytes,
          "What all tenants together may take of the daemon's memory (a quarter of the machine's)");
  AddSize(app, "--node-disk-limit", options.node_limits.disk_bytes,
          "What they may store in all (half of what the state directory's disk has for it)");
}

void AddRemoteFlags(CLI::App& app, TlsOptions& options, TlsFiles& files) {
  AddAddress(app, "--listen", options.listen,
             "Serve clients with certificates here, by mutual TLS");
  AddPath(app, "--tls-cert", files.certificate, "FILE", "The daemon's certificate chain, in PEM");
  AddPath(app, "--tls-key", files.key, "FILE", "Its private key");
  AddPath(app, "--tls-client-ca", files.client_ca, "FILE", "Who signs clients' certificates");
}

void AddFlightRecorderFlags(CLI::App& app, FlightRecorderOptions& options) {
  app.add_flag("--flight-recorder", options.enabled,
               "Keep each process's recent dispatches, copies and markers");
  app.add_option("--flight-recorder-size", options.bytes, "For each process (32MB)")
      ->transform(Parsed(ParseFlightRecorderSize))
      ->type_name("SIZE");
  AddDuration(app, "--flight-recorder-keep", options.keep_ns,
              "How long they are kept once the process has ended (1h)");
  app.add_flag("--snapshot-on-gpu-fault", options.save_on_fault,
               "Save a snapshot after a GPU fault; on unless it is given as =no");
  app.add_flag("--snapshot-on-death", options.save_on_death,
               "Save a snapshot when a process dies with work in flight");
  AddDuration(app, "--snapshot-after", options.save_after_ns,
              "Save a snapshot when a dispatch has been in flight so long (never)");
}

void AddMetricsFlags(CLI::App& app, MetricsOptions& options) {
  AddAddress(app, "--metrics-listen", options.listen, "Serve Prometheus's /metrics here");
  app.add_flag("--metrics-dispatches", options.dispatches,
               "Trace all dispatches, for metrics of kernel time");
  app.add_flag("--metrics-kernel-names", options.kernel_names,
               "Put kernels' names in labels, which reveals tenants' work to the scraper");
  AddCount(app, "--metrics-top-kernels", options.top_kernels, 100,
           "How many are named for each job or pod on each GPU (10)");
}

void AddSamplingFlags(CLI::App& app, Options& options) {
  app.add_flag("--allow-kfd-sampling", options.allow_kfd_sampling,
               "Offer host-trap and stochastic PC sampling, a beta that can freeze a GPU");
  app.add_flag("--allow-bar-sampling", options.allow_bar_sampling,
               "Offer PC sampling through the PCI BAR, which races the driver");
  app.add_flag("--allow-vf-sampling", options.allow_vf_sampling,
               "Read wave registers on virtual functions too, where that goes through firmware");
  app.add_option("--sampling-cpu-percent", options.sampling_cpu_percent,
                 "Of one core, for reading each sampled GPU's wave registers (2)")
      ->check(CLI::Range(0.1, 100.0));
}

void AddThreadTraceFlags(CLI::App& app, ThreadTraceOptions& options) {
  auto set_packets = [&options](const std::string& name) {
    options.packets = name == "builtin"      ? abi::PacketSource::kBuiltin
                      : name == "aqlprofile" ? abi::PacketSource::kAqlprofile
                                             : abi::PacketSource::kAuto;
  };
  app.add_option_function<std::string>(
         "--att-packets", set_packets,
         "Whose commands start a thread trace: AMD's library's, ours for gfx9, or the first of "
         "those that the program can use (auto)")
      ->transform(CLI::IsMember({"auto", "aqlprofile", "builtin"}, CLI::ignore_case))
      ->envname("ROCPROFD_ATT_PACKETS");
  AddDuration(app, "--att-max-lease", options.max_lease_ns,
              "How long a thread trace may keep a GPU's trace hardware (10min)")
      ->check(CLI::Range(kMillisecond, 365 * kDay).description(""));
  AddSize(app, "--att-vram-reserve", options.vram_reserve_bytes,
          "The VRAM that a trace buffer must leave free (1GB)");
  app.add_flag("--att-on-shared-gpus", options.on_shared_gpus,
               "Allow thread trace on a GPU that another tenant is using, which can stall them");
}

void AddCounterFlags(CLI::App& app, CounterOptions& options) {
  AddDuration(app, "--counters-max-lease", options.max_lease_ns,
              "How long a session may keep a GPU's counters (1h)")
      ->check(CLI::Range(kMillisecond, 365 * kDay).description(""));
  app.add_flag("--counters-on-shared-gpus", options.on_shared_gpus,
               "Allow counting on a GPU that another tenant is using, which reveals their work");
  AddPath(app, "--counter-definitions", options.definitions_file, "FILE",
          "rocprofiler-sdk's counter_defs.yaml or config.yaml (the one in ROCm's folder)");
  app.add_flag("--metrics-counters", options.for_metrics,
               "Count FLOP/s, bandwidth and occupancy on each GPU while no session needs it");
  AddDuration(app, "--metrics-counters-interval", options.metrics_interval_ns,
              "How long each group of those counters has its turn (1s)")
      ->check(CLI::Range(10 * kMillisecond, 60 * kSecond).description(""));
}

}  // namespace

void AddFlags(CLI::App& app, Options& options, TlsFiles& tls_files) {
  AddNodeFlags(app, options);
  AddQuotaFlags(app, options.quotas.everyone);
  AddRemoteFlags(app, options.tls, tls_files);
  AddFlightRecorderFlags(app, options.flight_recorder);
  AddMetricsFlags(app, options.metrics);
  AddSamplingFlags(app, options);
  AddThreadTraceFlags(app, options.thread_trace);
  AddCounterFlags(app, options.counters);
  RequireUnits(app);
}

void RequireUnits(CLI::App& app) {
  auto refuse_bare_number = [](const std::string& text) {
    double bytes = 0;
    if (!absl::SimpleAtod(text, &bytes) || bytes <= 0 || bytes >= kMinBytesWithoutUnit) return text;
    throw CLI::ValidationError(
        fmt::format("{0} would be only {0} bytes; add a unit, as in {0}MB or {0}GB", text));
  };
  for (CLI::Option* flag : app.get_options()) {
    // The sizes of rings have their own ranges, which begin lower.
    const bool is_ring =
        flag->check_lname("ring-size") || flag->check_lname("flight-recorder-size");
    if (flag->get_type_name() == "SIZE" && !is_ring) flag->transform(refuse_bare_number);
  }
}

bool IsReloaded(const std::string& key) {
  return key.ends_with("-quota") || key.starts_with("tls-") || key == "node-memory-limit" ||
         key == "node-disk-limit";
}

void AddQuotaFlags(CLI::App& app, Quota& quota) {
  AddCount(app, "--session-quota", quota.running_sessions, 1000,
           "How many sessions each tenant may have running (64)");
  AddCount(app, "--stored-session-quota", quota.stored_sessions, 100'000,
           "And how many in all (1000)");
  AddSize(app, "--memory-quota", quota.memory_bytes,
          "What each tenant may take of the daemon's memory (4GB)");
  AddSize(app, "--disk-quota", quota.disk_bytes, "What each tenant's sessions may store (16GB)");
  AddDuration(
      app, "--lease-quota", quota.lease_ns,
      "Each tenant's time with counters, thread trace or PC sampling, in any 24 hours (4h)");
}

}  // namespace rocprofd::daemon

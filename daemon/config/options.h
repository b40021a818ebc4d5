// The daemon's settings. main() owns them, and any thread may read those that a reload leaves
// alone.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

#include "base/units.h"
#include "rocprofd/abi/packet_source.h"

namespace rocprofd::daemon {

struct ThreadTraceOptions {
  abi::PacketSource packets = abi::PacketSource::kAuto;
  uint64_t max_lease_ns = 600 * kSecond;
  uint64_t vram_reserve_bytes = kGB;  // Left free for a GPU's jobs.
  bool on_shared_gpus = false;
};

struct CounterOptions {
  uint64_t max_lease_ns = 3600 * kSecond;
  bool on_shared_gpus = false;
  // rocprofiler-sdk's definitions. By default they are looked for where ROCm installs them.
  std::string definitions_file;
  // Counts on every GPU that no session needs, for Prometheus.
  bool for_metrics = false;
  uint64_t metrics_interval_ns = kSecond;
};

struct FlightRecorderOptions {
  bool enabled = false;
  uint64_t bytes = 32 * kMB;          // For each process.
  uint64_t keep_ns = 3600 * kSecond;  // After a process has ended.
  bool save_on_fault = true;          // The fault is a GPU's.
  bool save_on_death = false;         // A death counts only if work was in flight.
  uint64_t save_after_ns = 0;         // A dispatch of this age causes a snapshot. 0 means never.
};

struct MetricsOptions {
  std::string listen;
  bool dispatches = false;    // Traces every process's dispatches.
  bool kernel_names = false;  // In labels.
  uint32_t top_kernels = 10;  // For each job or pod on each GPU.
};

// What one tenant may spend.
struct Quota {
  uint64_t running_sessions = 64;
  uint64_t stored_sessions = 1000;
  uint64_t memory_bytes = 4 * kGB;
  uint64_t disk_bytes = 16 * kGB;
  uint64_t lease_ns = 4 * 3600 * kSecond;  // In any 24 hours.
};

struct Quotas {
  Quota everyone;
  std::map<uid_t, Quota> by_user;
  std::map<std::string, Quota> by_namespace;  // For each pod in it.
};

// What all tenants together may spend. A limit of 0 is replaced by one that suits the machine.
struct NodeLimits {
  uint64_t memory_bytes = 0;
  uint64_t disk_bytes = 0;
};

enum class Role {
  kUser,
  kAdmin,
  kMonitor,  // Sees all that runs, but not what it does, and changes nothing.
};

// What a certificate's holder may do.
struct Grant {
  Role role = Role::kUser;
  uid_t uid = 0;
};

struct TlsOptions {
  std::string listen;
  // The contents of the PEM files.
  std::string certificate;
  std::string key;
  std::string client_ca;
  std::map<std::string, Grant> grants;  // By a certificate's name, in lower case.
};

// What the operator chooses. A reload replaces `quotas`, `node_limits` and `tls`, on the loop's
// thread.
struct Options {
  std::string runtime_dir;
  std::string state_dir;
  std::string kubelet_log_dir = "/var/log";
  uint64_t retention_ns = 7 * kDay;  // From a session's end.
  uint64_t ring_bytes = 16 * kMB;    // For each recording process.
  // A private daemon serves one client, and ends when its standard input does instead of by a
  // signal.
  bool is_private = false;
  bool allow_bar_sampling = false;
  bool allow_kfd_sampling = false;
  bool allow_vf_sampling = false;
  double sampling_cpu_percent = 2;  // Of one core, for each GPU whose registers are being read.
  ThreadTraceOptions thread_trace;
  CounterOptions counters;
  FlightRecorderOptions flight_recorder;
  MetricsOptions metrics;
  Quotas quotas;
  NodeLimits node_limits;
  TlsOptions tls;
};

}  // namespace rocprofd::daemon

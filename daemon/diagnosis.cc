#include "daemon/diagnosis.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include <map>

#include "base/files.h"
#include "base/text.h"
#include "daemon/node/loaded_libraries.h"
#include "daemon/node/topology.h"
#include "daemon/thread_trace/settings.h"

namespace rocprofd::daemon {
namespace {

constexpr auto kOk = v1::Check::RESULT_OK;
constexpr auto kUnavailable = v1::Check::RESULT_UNAVAILABLE;
constexpr auto kFailed = v1::Check::RESULT_FAILED;
constexpr uint64_t kMinFreeBytes = 16 * kMB;

class Checks {
 public:
  v1::Check& Add(const std::string& name, v1::Check::Result result, const std::string& detail) {
    v1::Check& check = *diagnosis.add_checks();
    check.set_name(name);
    check.set_result(result);
    check.set_detail(ValidUtf8(detail));
    return check;
  }

  v1::Diagnosis diagnosis;
};

// The caller's GPU processes.
struct Processes {
  std::vector<ProcessIdentity> with_agent;
  std::vector<ProcessIdentity> without_agent;
};

std::string Naming(const ProcessIdentity& process, const Caller& caller) {
  const pid_t pid = process.PidSeenBy(caller.process);
  return fmt::format("process {} ({})", pid != 0 ? pid : process.id.pid, process.name);
}

void CheckDaemon(const v1::Node& node, const Options& options, Checks& checks) {
  checks.Add("daemon", kOk,
             fmt::format("rocprofd {} on {}", node.daemon_version(), node.hostname()));
  if (geteuid() != 0) {
    checks.Add("daemon.privileges", kUnavailable,
               "it is not root, so it cannot look into other users' processes or read GPU "
               "registers; run it as the system's service");
  }
  struct statvfs disk {};
  if (access(options.state_dir.c_str(), W_OK) != 0 ||
      statvfs(options.state_dir.c_str(), &disk) != 0) {
    checks.Add("daemon.storage", kFailed,
               MessageOf(ErrnoStatus("cannot write to " + options.state_dir)) +
                   "; repair it, or choose another --state-dir");
  } else {
    const uint64_t free = uint64_t{disk.f_bavail} * disk.f_frsize;
    checks.Add("daemon.storage", free >= kMinFreeBytes ? kOk : kFailed,
               fmt::format("{} free in {}{}", FormatSize(free), options.state_dir,
                           free >= kMinFreeBytes ? "" : "; delete sessions, or make room"));
  }
  checks.Add("flight_recorder", options.flight_recorder.enabled ? kOk : kUnavailable,
             options.flight_recorder.enabled
                 ? FormatSize(options.flight_recorder.bytes) + " for each process"
                 : "`snapshot` and `hang` need it; start rocprofd with --flight-recorder");
}

void CheckCaller(const Caller& caller, const Quota& quota, const Spending& spending,
                 Checks& checks) {
  const Tenant& tenant = caller.process.tenant;
  if (caller.role == Role::kMonitor) {
    checks.Add("permissions", kOk, "you are a monitor: you see all processes, and use no session");
    return;
  }
  checks.Add("permissions", kOk,
             tenant.is_administrator()
                 ? "you are the administrator, and see all processes"
                 : fmt::format("you are user {}, and see that user's processes{}", tenant.uid,
                               tenant.is_pod()            ? " in your pod"
                               : tenant.container.empty() ? ""
                                                          : " in your container"));
  const absl::Status room = CheckRoom(quota, spending, {}, /*leases=*/false);
  checks.Add("quota", room.ok() ? kOk : kFailed,
             !room.ok()
                 ? MessageOf(room)
                 : fmt::format("you use {} of {} running sessions, {} of {} of memory, {} of {} of "
                               "disk, and {} of {} of leases",
                               spending.running_sessions, quota.running_sessions,
                               FormatSize(spending.memory_bytes), FormatSize(quota.memory_bytes),
                               FormatSize(spending.disk_bytes), FormatSize(quota.disk_bytes),
                               FormatDuration(spending.lease_ns), FormatDuration(quota.lease_ns)));
}

void CheckDriver(const v1::Node& node, Checks& checks) {
  if (node.gpus().empty()) {
    checks.Add("driver", kFailed,
               node.no_gpu_reason() + "; run `modprobe amdgpu`, and see what `dmesg` says of it");
    return;
  }
  utsname system{};
  uname(&system);
  // Only AMD's own build of the module has a version.
  const std::string version = ReadFile("/sys/module/amdgpu/version").value_or("");
  checks.Add("driver", kOk,
             fmt::format("amdgpu{}{} on Linux {}", version.empty() ? "" : " ",
                         std::string(absl::StripAsciiWhitespace(version)), system.release));
  for (const v1::Gpu& gpu : node.gpus()) {
    checks.Add("gpu", kOk, fmt::format("{} at {}", gpu.name(), gpu.pci_address()))
        .set_gpu_index(gpu.index());
  }
}

std::string DescribeSource(abi::PacketSource source) {
  if (source == abi::PacketSource::kBuiltin) return "with our own packets";
  return source == abi::PacketSource::kAuto
             ? "with the program's libhsa-amd-aqlprofile64, or else our own packets"
             : "if the program's ROCm has libhsa-amd-aqlprofile64";
}

void CheckThreadTrace(const v1::Node& node, abi::PacketSource packets, Checks& checks) {
  v1::SessionConfig defaults;
  defaults.mutable_trace()->mutable_thread_trace();
  const absl::Status normalized = NormalizeThreadTrace(defaults);
  for (const v1::Gpu& gpu : node.gpus()) {
    const absl::StatusOr<abi::ThreadTraceOffer> offer = MakeOffer(defaults.trace(), gpu, packets);
    absl::Status status = normalized;
    status.Update(offer.status());
    checks
        .Add("thread_trace", status.ok() ? kOk : kUnavailable,
             status.ok() ? DescribeSource(offer->source) : MessageOf(status))
        .set_gpu_index(gpu.index());
  }
}

// The file's name has the runtime's own version, which is not ROCm's.
std::string_view TestingOf(const std::string& library) {
  if (absl::StrContains(library, ".so.1.5.")) return "ROCm 5.2, which is tested";
  if (absl::StrContains(library, ".so.1.14.")) return "ROCm 6.3, which is tested";
  if (absl::StrContains(library, ".so.1.18.")) return "ROCm 7, which is tested";
  return "its tables are known to the agent, but only ROCm 5.2, 6.3 and 7 are tested";
}

void CheckProcesses(const Processes& processes, const Caller& caller, const Options& options,
                    Checks& checks) {
  std::map<std::string, size_t> users_of_runtime;
  for (const ProcessIdentity& process : processes.with_agent)
    ++users_of_runtime[RuntimeOf(process)];
  users_of_runtime.erase("");
  for (const auto& [library, users] : users_of_runtime) {
    checks.Add("runtime", kOk,
               fmt::format("{} in {}: {}", library, Counted(users, "process", "processes"),
                           TestingOf(library)));
  }
  for (const ProcessIdentity& process : processes.without_agent) {
    checks.Add("agent", kUnavailable,
               fmt::format("{} has no agent: {}", Naming(process, caller),
                           WhyNoAgent(process, options.runtime_dir)));
  }
}

}  // namespace

v1::Diagnosis Diagnose(const Caller& caller, const Options& options, EventLoop& loop,
                       const Producers& producers, Sessions& sessions) {
  const Tenant& tenant = caller.process.tenant;
  const v1::Node node = ReadNode();
  Checks checks;
  CheckDaemon(node, options, checks);
  loop.Call([&] {
    CheckCaller(caller, producers.ledger().QuotaOf(tenant), sessions.SpendingOf(tenant), checks);
  });
  CheckDriver(node, checks);
  CheckThreadTrace(node, options.thread_trace.packets, checks);

  Processes processes;
  loop.Call([&] {
    std::vector<const Producer*> agents;
    for (const Producer& producer : producers.all()) {
      if (tenant.Sees(producer.identity().tenant)) agents.push_back(&producer);
    }
    sessions.sampling_sources().Diagnose(node, agents, checks.diagnosis);
    for (const Producer* agent : agents) {
      if (!agent->passive()) {
        processes.with_agent.push_back(agent->identity());
        continue;
      }
      checks.Add("runtime", kUnavailable,
                 fmt::format("{} is not traced: {}", Naming(agent->identity(), caller),
                             agent->Describe().reason()));
    }
    for (ProcessIdentity& process : producers.WithoutAgent()) {
      if (tenant.Sees(process.tenant)) processes.without_agent.push_back(std::move(process));
    }
  });
  CheckProcesses(processes, caller, options, checks);
  return std::move(checks.diagnosis);
}

}  // namespace rocprofd::daemon

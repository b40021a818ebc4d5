#include "daemon/api/diagnosis.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "daemon/host/loaded_libraries.h"
#include "daemon/host/placement_doubts.h"
#include "daemon/host/topology.h"

namespace rocprofd::daemon {
namespace {

constexpr auto kOk = v1::Check::RESULT_OK;
constexpr auto kUnavailable = v1::Check::RESULT_UNAVAILABLE;
constexpr auto kFailed = v1::Check::RESULT_FAILED;
constexpr uint64_t kMinFreeBytes = 16 * kMB;
constexpr size_t kMaxListedTenants = 100;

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

std::string DescribeProcess(const ProcessIdentity& process, const Caller& caller) {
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
}

// What others use is for the administrator's eyes only.
void CheckNodeLimits(const Ledger& ledger, const Tenant& viewer, Checks& checks) {
  for (const auto& [resource, name] :
       {std::pair(Resource::kMemory, "memory"), {Resource::kDisk, "disk"}}) {
    const Allowance node = ledger.NodeAllowance(resource);
    checks.Add(
        fmt::format("node.{}", name), kOk,
        fmt::format("all tenants together {} {}",
                    viewer.is_administrator() ? "use " + FormatSize(node.used) + " of" : "may use",
                    FormatSize(node.limit)));
  }
  if (!viewer.is_administrator()) return;
  std::vector<Ledger::Account> accounts = ledger.Accounts();
  std::ranges::stable_sort(accounts, std::greater(), [](const Ledger::Account& account) {
    return account.used[0] + account.used[1];
  });
  accounts.resize(std::min(accounts.size(), kMaxListedTenants));
  for (const Ledger::Account& account : accounts) {
    const Allowance memory = ledger.AllowanceOf(account.tenant, Resource::kMemory);
    const Allowance disk = ledger.AllowanceOf(account.tenant, Resource::kDisk);
    checks.Add(
        "tenant", kOk,
        fmt::format("{} uses {} of {} of memory, and {} of {} of disk",
                    account.tenant.DescribeAccount(), FormatSize(memory.used),
                    FormatSize(memory.limit), FormatSize(disk.used), FormatSize(disk.limit)));
  }
}

void CheckCaller(const Caller& caller, const Spending& spending, Checks& checks) {
  const Quota& quota = spending.quota;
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
  const absl::Status room = spending.CheckRoom({}, /*needs_lease=*/false);
  checks.Add("quota", room.ok() ? kOk : kFailed,
             !room.ok()
                 ? MessageOf(room)
                 : fmt::format("you use {} of {} running sessions, {} of {} of memory, {} of {} of "
                               "disk, and {} of {} of leases",
                               spending.running_sessions, quota.running_sessions,
                               FormatSize(spending.memory.used), FormatSize(spending.memory.limit),
                               FormatSize(spending.disk.used), FormatSize(spending.disk.limit),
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

// The file's name has the runtime's own version, which is not ROCm's.
std::string_view TestingOf(const std::string& library) {
  if (absl::StrContains(library, ".so.1.5.")) return "ROCm 5.2, which is tested";
  if (absl::StrContains(library, ".so.1.14.")) return "ROCm 6.3, which is tested";
  if (absl::StrContains(library, ".so.1.18.")) return "ROCm 7, which is tested";
  return "its tables are known to the agent, but only ROCm 5.2, 6.3 and 7 are tested";
}

void CheckProcesses(std::span<const ProcessInfo> processes, const Caller& caller,
                    const Options& options, Checks& checks) {
  std::map<std::string, size_t> users_of_runtime;
  for (const ProcessInfo& process : processes) {
    const std::string& reason = process.description.reason();
    if (!process.is_connected) continue;
    if (reason.empty()) {
      ++users_of_runtime[RuntimeOf(*process.identity)];
    } else {
      checks.Add(
          "runtime", kUnavailable,
          fmt::format("{} is not traced: {}", DescribeProcess(*process.identity, caller), reason));
    }
  }
  users_of_runtime.erase("");
  for (const auto& [library, users] : users_of_runtime) {
    checks.Add("runtime", kOk,
               fmt::format("{} in {}: {}", library, Counted(users, "process", "processes"),
                           TestingOf(library)));
  }
  for (const ProcessInfo& process : processes) {
    if (process.is_connected) continue;
    checks.Add("agent", kUnavailable,
               fmt::format("{} has no agent: {}", DescribeProcess(*process.identity, caller),
                           WhyNoAgent(*process.identity, options.runtime_dir)));
  }
  for (const ProcessInfo& process : processes) {
    const std::string name = DescribeProcess(*process.identity, caller);
    for (const auto& doubt : DoubtsAboutPlacement(*process.identity, options.kubelet_log_dir))
      checks.Add("placement", kUnavailable, fmt::format("{} {}", name, doubt));
  }
}

}  // namespace

v1::Diagnosis Diagnose(const Caller& caller, const Core& core) {
  const Tenant& tenant = caller.process.tenant;
  const v1::Node node = ReadNode();
  Checks checks;
  CheckDaemon(node, core.services.options, checks);
  core.processes.AwaitRefresh(tenant);
  std::vector<ProcessInfo> processes = core.services.scheduler.Call(tenant, [&] {
    CheckCaller(caller, core.sessions.SpendingOf(tenant), checks);
    CheckNodeLimits(core.services.ledger, tenant, checks);
    return core.processes.List(tenant);
  });
  std::erase_if(processes, [](const ProcessInfo& process) { return !process.is_running; });
  CheckDriver(node, checks);
  for (SourceProvider* provider : core.starter.providers())
    provider->Diagnose(node, processes, checks.diagnosis);
  CheckProcesses(processes, caller, core.services.options, checks);
  return std::move(checks.diagnosis);
}

}  // namespace rocprofd::daemon

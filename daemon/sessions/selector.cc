#include "daemon/sessions/selector.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "daemon/node/gpu_processes.h"
#include "daemon/node/kernel_files.h"
#include "daemon/node/process_memory.h"
#include "daemon/node/process_stat.h"
#include "daemon/node/topology.h"

namespace rocprofd::daemon {
namespace {

constexpr int kMaxGenerations = 16;
constexpr size_t kMaxEnvironmentBytes = 256 * kKB;

absl::StatusOr<ProcessId> FindProcess(pid_t pid, const ProcessIdentity& caller,
                                      const Producers& producers, bool needs_agent,
                                      std::span<const ProcessIdentity* const> ended) {
  auto is_it = [&](const ProcessIdentity& process) {
    return pid != 0 && caller.tenant.Sees(process.tenant) && process.PidSeenBy(caller) == pid;
  };
  auto unusable = [&](const std::string& reason) {
    return absl::FailedPreconditionError(
        fmt::format("process {} cannot be traced: {}", pid, reason));
  };
  for (const Producer& producer : producers.all()) {
    if (!is_it(producer.identity())) continue;
    if (needs_agent && producer.passive()) return unusable(producer.Describe().reason());
    return producer.identity().id;
  }
  for (const ProcessIdentity* process : ended) {
    if (is_it(*process)) return process->id;
  }
  for (const ProcessIdentity& process : producers.WithoutAgent()) {
    if (!is_it(process)) continue;
    if (needs_agent && producers.MayYetConnect(process.id))
      return absl::AbortedError("its agent may yet connect");
    if (needs_agent) return unusable(DescribeWithoutAgent(process).reason());
    return process.id;
  }
  if (const absl::StatusOr<ProcessIdentity> process = Identify(pid);
      process.ok() && is_it(*process)) {
    return unusable("it has no agent and uses no GPU; `rocprofctl ps` lists those that do");
  }
  // The same words for another tenant's process.
  return absl::NotFoundError(
      fmt::format("you have no process {}; `rocprofctl ps` lists your GPU processes", pid));
}

}  // namespace

absl::StatusOr<Selector> Selector::Resolve(const v1::Selector& selector,
                                           const ProcessIdentity& caller, const v1::Node& node,
                                           const Producers& producers, bool needs_agent,
                                           std::span<const ProcessIdentity* const> ended) {
  Selector resolved;
  resolved.tenant_ = caller.tenant;
  resolved.caller_ = caller.id;
  resolved.tag_ = selector.tag();
  resolved.job_ = std::string(absl::StripAsciiWhitespace(selector.job()));
  resolved.pod_ = absl::AsciiStrToLower(absl::StripAsciiWhitespace(selector.pod()));
  if (!std::ranges::all_of(resolved.job_, absl::ascii_isdigit)) {
    return absl::InvalidArgumentError(
        fmt::format("'{:.64}' is not a job's number, as `squeue -o %A` prints it", resolved.job_));
  }
  ASSIGN_OR_RETURN(resolved.name_, CompileRegex(selector.name_regex(), "name regex"));
  for (const std::string& name : selector.gpus()) {
    ASSIGN_OR_RETURN(const v1::Gpu* gpu, FindGpu(node, name));
    resolved.gpu_ids_.push_back(gpu->gpu_id());
  }
  for (const uint32_t pid : selector.pids()) {
    ASSIGN_OR_RETURN(resolved.processes_.emplace_back(),
                     FindProcess(pid, caller, producers, needs_agent, ended));
  }
  return resolved;
}

bool Selector::Matches(const ProcessIdentity& process, const v1::Process& described,
                       std::string_view tag) const {
  return tenant_.Sees(process.tenant) && (job_.empty() || job_ == process.placement.job) &&
         MatchesPod(process.placement) &&
         (processes_.empty() || std::ranges::count(processes_, process.id) != 0) &&
         (gpu_ids_.empty() ||
          std::ranges::any_of(described.gpu_ids(), [&](uint32_t id) { return KeepsGpu(id); })) &&
         (!name_ || Finds(name_, process.name) ||
          Finds(name_, absl::StrJoin(process.command, " "))) &&
         (tag_.empty() || tag_ == tag || caller_.IsAncestorOf(process.id.pid) ||
          DescendsFromTagged(process));
}

// A process without an agent cannot tell us its tag, and may have been given a clean environment.
bool Selector::DescendsFromTagged(const ProcessIdentity& process) const {
  const std::string entry = fmt::format("{0}{1}={2}{0}", '\0', abi::kTagVariable, tag_);
  pid_t pid = process.id.pid;
  for (int generation = 0; generation < kMaxGenerations; ++generation) {
    // The caller chose the tag, so nothing older has it.
    const std::optional<ProcessStat> stat = ReadStat(pid);
    if (!stat || stat->start_ticks < caller_.start_ticks) break;
    const std::string environment =
        '\0' + ReadProcessMemory(ProcFile(pid, "environ"), process.tenant, kMaxEnvironmentBytes);
    if (environment.find(entry) != std::string::npos) return true;
    pid = stat->parent;
  }
  return false;
}

bool Selector::MatchesPod(const Placement& placement) const {
  return pod_.empty() || pod_ == placement.pod_uid || pod_ == placement.pod_name ||
         (!placement.pod_name.empty() &&
          pod_ == placement.pod_namespace + "/" + placement.pod_name);
}

bool Selector::KeepsGpu(uint32_t gpu_id) const {
  return gpu_ids_.empty() || std::ranges::count(gpu_ids_, gpu_id) != 0;
}

bool Selector::NamedProcessesHaveEnded() const {
  return !processes_.empty() && std::ranges::none_of(processes_, &ProcessId::IsAlive);
}

}  // namespace rocprofd::daemon

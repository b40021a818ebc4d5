#include "daemon/sessions/selector.h"

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include <algorithm>

#include "daemon/host/topology.h"

namespace rocprofd::daemon {
namespace {

absl::StatusOr<ProcessId> FindProcess(pid_t pid, const ProcessIdentity& caller,
                                      std::span<const ProcessInfo> processes,
                                      Selector::Eligible eligible) {
  auto is_it = [&](const ProcessIdentity& process) {
    return pid != 0 && caller.tenant.Sees(process.tenant) && process.PidSeenBy(caller) == pid;
  };
  auto unusable = [&](const std::string& reason) {
    return absl::FailedPreconditionError(
        fmt::format("process {} cannot be traced: {}", pid, reason));
  };
  for (const ProcessInfo& process : processes) {
    if (!is_it(*process.identity) || !(process.is_running || eligible.also_ended)) continue;
    const std::string& reason = process.description.reason();
    if (!eligible.only_with_agent || reason.empty()) return process.identity->id;
    return process.may_yet_connect ? absl::AbortedError("its agent may yet connect")
                                   : unusable(reason);
  }
  if (const absl::StatusOr<ProcessIdentity> process = Identify(pid);
      process.ok() && is_it(*process)) {
    return unusable("it has no agent and uses no GPU; `rocprofctl ps` lists those that do");
  }
  // Another tenant's process gets the same words.
  return absl::NotFoundError(
      fmt::format("you have no process {}; `rocprofctl ps` lists your GPU processes", pid));
}

}  // namespace

absl::StatusOr<Selector> Selector::Resolve(const v1::Selector& selector,
                                           const ProcessIdentity& caller, const v1::Node& node,
                                           std::span<const ProcessInfo> processes,
                                           Eligible eligible) {
  Selector resolved;
  resolved.tenant_ = caller.tenant;
  resolved.caller_ = caller.id;
  resolved.tag_ = selector.tag();
  ASSIGN_OR_RETURN(resolved.placement_, PlacementQuery::Parse(selector.job(), selector.pod()));
  ASSIGN_OR_RETURN(resolved.name_, CompileRegex(selector.name_regex(), "name regex"));
  for (const std::string& name : selector.gpus()) {
    ASSIGN_OR_RETURN(const v1::Gpu* gpu, FindGpu(node, name));
    resolved.gpu_ids_.push_back(gpu->gpu_id());
  }
  for (const uint32_t pid : selector.pids()) {
    ASSIGN_OR_RETURN(const ProcessId id, FindProcess(pid, caller, processes, eligible));
    if (std::ranges::count(resolved.processes_, id) == 0) resolved.processes_.push_back(id);
  }
  return resolved;
}

bool Selector::MatchesAllButName(const ProcessIdentity& process, const v1::Process& described,
                                 std::string_view tag) const {
  return tenant_.Sees(process.tenant) && placement_.Matches(process.placement) &&
         (processes_.empty() || std::ranges::count(processes_, process.id) != 0) &&
         (gpu_ids_.empty() ||
          std::ranges::any_of(described.gpu_ids(), [&](uint32_t id) { return KeepsGpu(id); })) &&
         (tag_.empty() || tag_ == tag || IsOfCallersCommand(process));
}

bool Selector::MatchesName(const ProcessIdentity& process) const {
  return !name_ || Finds(name_, process.name) || Finds(name_, absl::StrJoin(process.command, " "));
}

// The caller chose the tag, so no process that is older than the caller has it.
bool Selector::IsOfCallersCommand(const ProcessIdentity& process) const {
  return std::ranges::count(process.lineage, caller_) != 0 ||
         std::ranges::any_of(process.inherited_tags, [&](const auto& tag_and_start) {
           return tag_and_start.first == tag_ && tag_and_start.second >= caller_.start_ticks;
         });
}

bool Selector::KeepsGpu(uint32_t gpu_id) const {
  return gpu_ids_.empty() || std::ranges::count(gpu_ids_, gpu_id) != 0;
}

}  // namespace rocprofd::daemon

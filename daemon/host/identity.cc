#include "daemon/host/identity.h"

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <optional>

#include "base/files.h"
#include "base/text.h"
#include "daemon/host/job_numbers.h"
#include "daemon/host/kernel_files.h"
#include "daemon/host/pod_names.h"
#include "daemon/host/process_memory.h"
#include "daemon/host/process_stat.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxCommandBytes = 4096;
constexpr size_t kMaxAncestors = 256;
constexpr size_t kMaxTaggedAncestors = 16;

// The numbers on one line of /proc/PID/status.
std::vector<uint32_t> StatusNumbers(const std::string& status, absl::string_view label) {
  std::vector<uint32_t> numbers;
  for (absl::string_view line : absl::StrSplit(status, '\n')) {
    if (!absl::ConsumePrefix(&line, label)) continue;
    for (const absl::string_view word : absl::StrSplit(line, '\t', absl::SkipEmpty())) {
      if (!absl::SimpleAtoi(word, &numbers.emplace_back())) return {};
    }
  }
  return numbers;
}

// Neither is ever destroyed, since threads that nobody joins identify processes too.
PodNames* g_pod_names = nullptr;
JobNumbers* const g_job_numbers = new JobNumbers;

// A namespace's number is reused once it ends, so its cgroup is part of the name.
std::string PidNamespaceOf(pid_t pid, const std::string& cgroups) {
  const std::string name_space = ReadLink(ProcFile(pid, "ns/pid"));
  std::string places;
  for (const absl::string_view line : absl::StrSplit(cgroups, '\n', absl::SkipEmpty())) {
    // Whenever someone mounts a new hierarchy, every process appears at its root.
    if (!absl::EndsWith(line, ":/")) absl::StrAppend(&places, line, "\n");
  }
  return fmt::format("{}/{:016x}", name_space, XXH3_64bits(places.data(), places.size()));
}

struct Thread {
  pid_t id;
  std::string cgroups;
};

// cgroup v1 shows an exiting thread at the root, so a process could shed its container by ending
// its first thread.
std::optional<Thread> LiveThreadOf(pid_t pid) {
  auto read = [&](pid_t id) -> std::optional<Thread> {
    const auto cgroups = ReadFile(ProcFile(pid, fmt::format("task/{}/cgroup", id)));
    const std::optional<ProcessStat> stat = ReadStat(id);
    if (!cgroups.ok() || !stat || stat->exiting) return std::nullopt;
    return Thread{id, *cgroups};
  };
  if (std::optional<Thread> first = read(pid)) return first;
  for (const uint32_t id : NumbersIn(ProcFile(pid, "task"))) {
    if (std::optional<Thread> other = read(id)) return other;
  }
  return std::nullopt;
}

// Names the outermost pod, container or PID namespace that the process is in and the daemon is not.
// A daemon may itself be in a pod or a container.
std::string ContainerOf(const ProcessIdentity& process) {
  static const Placement ours = ParseCgroups(ReadFile("/proc/self/cgroup").value_or(""));
  const Placement& its = process.placement;
  if (!its.pod_uid.empty() && its.pod_uid != ours.pod_uid) {
    return std::string(Tenant::kPodPrefix) + its.pod_uid;
  }
  if (!its.container_id.empty() && its.container_id != ours.container_id) {
    return "container/" + its.container_id;
  }
  return process.pid_namespace;
}

}  // namespace

bool ProcessId::IsAlive() const {
  const std::optional<ProcessStat> stat = ReadStat(pid);
  return stat && !stat->ended && stat->start_ticks == start_ticks;
}

pid_t ProcessIdentity::PidSeenBy(const ProcessIdentity& viewer) const {
  const size_t depth = viewer.namespace_pids.size() - 1;
  const bool inside = depth == 0 || viewer.pid_namespace == pid_namespace;
  return inside && depth < namespace_pids.size() ? namespace_pids[depth] : 0;
}

void SetKubeletLogDirectory(std::string directory) {
  g_pod_names = new PodNames(std::move(directory));
}

absl::StatusOr<ProcessIdentity> Identify(pid_t pid) {
  constexpr size_t kEffective = 1;
  const std::optional<ProcessStat> stat = ReadStat(pid);
  const std::string status = ReadFile(ProcFile(pid, "status")).value_or("");
  const std::vector<uint32_t> uids = StatusNumbers(status, "Uid:");
  const std::vector<uint32_t> pids = StatusNumbers(status, "NSpid:");
  auto absent = absl::NotFoundError(fmt::format("there is no process {}", pid));
  if (!stat || uids.size() <= kEffective || pids.empty()) return absent;

  const std::optional<Thread> thread = LiveThreadOf(pid);
  if (!thread) return absent;
  const std::string& cgroups = thread->cgroups;
  ProcessIdentity process{
      .id = {pid, stat->start_ticks},
      .placement = ParseCgroups(cgroups),
      .pid_namespace = pids.size() > 1 ? PidNamespaceOf(thread->id, cgroups) : "",
      .namespace_pids = {pids.begin(), pids.end()},
      .name = ValidUtf8(stat->name),
      .stack_address = stat->stack_address};
  if (g_pod_names != nullptr) g_pod_names->FillIn(process.placement);
  g_job_numbers->FillIn(pid, process.placement);
  process.tenant = {uids[kEffective], ContainerOf(process), process.placement.pod_namespace};
  const std::string command =
      ReadProcessMemory(ProcFile(thread->id, "cmdline"), process.tenant, kMaxCommandBytes);
  process.command = absl::StrSplit(ValidUtf8(command), '\0', absl::SkipEmpty());
  // All of the above must have been about one process.
  if (!process.id.IsAlive()) return absent;
  return process;
}

// A process without an agent cannot tell us its tag, and may have been given a clean environment.
absl::StatusOr<ProcessIdentity> IdentifyGpuProcess(pid_t pid) {
  ASSIGN_OR_RETURN(ProcessIdentity process, Identify(pid));
  for (std::optional<ProcessStat> stat;
       process.lineage.size() < kMaxAncestors && (stat = ReadStat(pid)); pid = stat->parent) {
    process.lineage.push_back({pid, stat->start_ticks});
    if (process.lineage.size() > kMaxTaggedAncestors || pid == 1) continue;
    if (const auto tag = FindVariable(ReadEnvironment(pid, process.tenant), abi::kTagVariable)) {
      process.inherited_tags.emplace_back(tag->substr(0, sizeof abi::Hello::tag),
                                          stat->start_ticks);
    }
  }
  return process;
}

uint64_t ProcessKey(const ProcessId& id, uint64_t instance) {
  const std::string text = fmt::format("{} {} {} {}", BootId(), id.pid, id.start_ticks, instance);
  return XXH3_64bits(text.data(), text.size());
}

}  // namespace rocprofd::daemon

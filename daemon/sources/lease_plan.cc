#include "daemon/sources/lease_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "counters/blocks.h"
#include "daemon/host/gpu_processes.h"

namespace rocprofd::daemon {

GpuChoice ChooseGpus(const SourceRequest& request, bool only_of_agents) {
  std::set<uint32_t> chosen(request.selector.gpu_ids().begin(), request.selector.gpu_ids().end());
  if (chosen.empty() && request.config.selector().tag().empty()) {
    for (const ProcessInfo& process : request.processes) {
      if (only_of_agents && !process.is_connected) continue;
      for (const uint32_t gpu_id : GpusOfProcess(process.identity->id.pid)) chosen.insert(gpu_id);
    }
  }
  GpuChoice choice{.is_all_by_default = chosen.empty()};
  for (const v1::Gpu& gpu : request.node.gpus()) {
    if (chosen.empty() || chosen.contains(gpu.gpu_id())) choice.gpus.push_back(&gpu);
  }
  return choice;
}

absl::StatusOr<LeaseRequest> PlanLease(const SourceRequest& request, uint64_t max_ns,
                                       std::string_view flag) {
  const v1::SessionConfig& config = request.config;
  const uint64_t lead_ns = LeadNs(config, request.node.clock());
  if (lead_ns >= max_ns || config.duration_ns() > max_ns - lead_ns) {
    return absl::InvalidArgumentError(
        fmt::format("the delay and the duration may add up to at most {}, which is the daemon's {}",
                    FormatDuration(max_ns), flag));
  }
  return LeaseRequest{
      .owner = request.owner,
      .session_id = request.session_id,
      .duration_ns =
          (config.duration_ns() != 0 ? lead_ns + config.duration_ns() : max_ns) + kLeaseStoppingNs,
      .wait = config.wait_for_lease()};
}

std::vector<uint32_t> GpusOfOtherTenants(const Tenant& owner) {
  std::vector<uint32_t> gpu_ids;
  if (owner.is_administrator()) return gpu_ids;
  for (const pid_t pid : GpuProcesses()) {
    const absl::StatusOr<ProcessIdentity> process = Identify(pid);
    if (!process.ok() || owner.Sees(process->tenant)) continue;
    std::ranges::copy(GpusOfProcess(pid), std::back_inserter(gpu_ids));
  }
  return gpu_ids;
}

Leftover LeftoverIn(const v1::Gpu& gpu, Leftover::Kind kind) {
  const auto property = [&](const char* name) -> uint32_t {
    return counters::PropertyOf(gpu, name);
  };
  return {.kind = kind,
          .gpu_id = gpu.gpu_id(),
          .pci_domain = property("domain"),
          .location_id = property("location_id"),
          .gfx_target_version = property("gfx_target_version")};
}

void AddSourceKinds(v1::SessionConfig& config, std::span<const v1::Kind> kinds) {
  v1::Trace& trace = *config.mutable_trace();
  if (trace.kinds().empty()) {
    for (const v1::BufferConfig& buffer : config.buffers()) {
      trace.mutable_kinds()->MergeFrom(buffer.kinds());
    }
  }
  for (const v1::Kind kind : kinds) {
    if (std::ranges::count(trace.kinds(), kind) == 0) trace.add_kinds(kind);
  }
}

bool NamesKind(const v1::SessionConfig& config, v1::Kind kind) {
  const auto has_it = [&](const auto& holder) {
    return std::ranges::count(holder.kinds(), kind) != 0;
  };
  return has_it(config.trace()) || std::ranges::any_of(config.buffers(), has_it);
}

}  // namespace rocprofd::daemon

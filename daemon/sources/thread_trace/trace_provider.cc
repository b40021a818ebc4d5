#include "daemon/sources/thread_trace/trace_provider.h"

#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/sources/thread_trace/gpu_checks.h"
#include "daemon/sources/thread_trace/thread_trace.h"

namespace rocprofd::daemon {
namespace {

// Those that are named; or else those that the selected processes use; or else all.
std::vector<const v1::Gpu*> ChooseGpus(const SourceRequest& request) {
  std::set<uint32_t> chosen(request.selector.gpu_ids().begin(), request.selector.gpu_ids().end());
  if (chosen.empty() && request.config.selector().tag().empty()) {
    for (const ProcessInfo& process : request.processes) {
      if (!process.is_connected) continue;
      for (const uint32_t gpu_id : GpusOfProcess(process.identity->id.pid)) chosen.insert(gpu_id);
    }
  }
  std::vector<const v1::Gpu*> gpus;
  for (const v1::Gpu& gpu : request.node.gpus()) {
    if (chosen.empty() || chosen.contains(gpu.gpu_id())) gpus.push_back(&gpu);
  }
  return gpus;
}

absl::StatusOr<LeaseRequest> PlanLease(const SourceRequest& request, uint64_t max_ns) {
  const v1::SessionConfig& config = request.config;
  const uint64_t lead_ns = LeadNs(config, request.node.clock());
  if (lead_ns >= max_ns || config.duration_ns() > max_ns - lead_ns) {
    return absl::InvalidArgumentError(
        fmt::format("a thread trace's delay and duration may add up to at most {}, which is the "
                    "daemon's --att-max-lease",
                    FormatDuration(max_ns)));
  }
  const bool is_device_mode = config.trace().thread_trace().mode() == v1::ThreadTrace::MODE_DEVICE;
  return LeaseRequest{
      .mode = GpuMode::kThreadTrace,
      .setting = is_device_mode ? "device mode" : "dispatch mode",
      .owner = request.owner,
      .session_id = request.session_id,
      .duration_ns = (config.duration_ns() != 0 ? lead_ns + config.duration_ns() : max_ns) +
                     ThreadTrace::kStoppingNs,
      .wait = config.wait_for_lease()};
}

std::string DescribeSource(abi::PacketSource source) {
  if (source == abi::PacketSource::kBuiltin) return "with our own packets";
  return source == abi::PacketSource::kAuto
             ? "with the program's libhsa-amd-aqlprofile64, or else our own packets"
             : "if the program's ROCm has libhsa-amd-aqlprofile64";
}

}  // namespace

absl::Status TraceProvider::AddNeeds(const v1::SessionConfig&, SessionNeeds& needs) const {
  needs.lease = true;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Source>> TraceProvider::Plan(const SourceRequest& request,
                                                            SessionNeeds&) {
  const uint64_t buffer_bytes = request.config.trace().thread_trace().buffer_bytes();
  ThreadTrace::Plan plan{.config = request.config};
  ASSIGN_OR_RETURN(plan.lease, PlanLease(request, options_.max_lease_ns));
  for (const v1::Gpu* gpu : ChooseGpus(request)) {
    ASSIGN_OR_RETURN(const auto offer, MakeOffer(request.config.trace(), *gpu, options_.packets));
    plan.gpus[gpu->gpu_id()] = {*gpu, offer};
    plan.lease.gpu_ids.push_back(gpu->gpu_id());
    plan.room_now.Update(CheckRoomForTrace(*gpu, buffer_bytes, request.owner, options_));
    plan.room_later.Update(CheckRoomForTrace(*gpu, 0, request.owner, options_));
  }
  if (plan.gpus.empty()) {
    return absl::FailedPreconditionError("there is no GPU to trace: " +
                                         request.node.no_gpu_reason());
  }
  if (buffer_bytes > request.disk_room_bytes) {
    return absl::ResourceExhaustedError(fmt::format(
        "a full trace buffer of {} would not fit in the {} left of your disk quota; lower "
        "--att-buffer-size, or delete sessions",
        FormatSize(buffer_bytes), FormatSize(request.disk_room_bytes)));
  }
  return std::make_unique<ThreadTrace>(std::move(plan), options_, leases_, holders_);
}

void TraceProvider::Diagnose(const v1::Node& node, std::span<const ProcessInfo>,
                             v1::Diagnosis& diagnosis) {
  v1::SessionConfig defaults;
  defaults.mutable_trace()->mutable_thread_trace();
  const absl::Status normalized = NormalizeThreadTrace(defaults);
  for (const v1::Gpu& gpu : node.gpus()) {
    const absl::StatusOr<abi::ThreadTraceOffer> offer =
        MakeOffer(defaults.trace(), gpu, options_.packets);
    absl::Status status = normalized;
    status.Update(offer.status());
    AddAvailability("thread_trace", status, status.ok() ? DescribeSource(offer->source) : "",
                    diagnosis)
        .set_gpu_index(gpu.index());
  }
}

}  // namespace rocprofd::daemon

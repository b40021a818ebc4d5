#include "daemon/sources/thread_trace/trace_provider.h"

#include <fmt/core.h>

#include "daemon/sources/thread_trace/gpu_checks.h"
#include "daemon/sources/thread_trace/thread_trace.h"

namespace rocprofd::daemon {
namespace {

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
  const v1::ThreadTrace& wanted = request.config.trace().thread_trace();
  const uint64_t buffer_bytes = wanted.buffer_bytes();
  ThreadTrace::Plan plan{.config = request.config, .max_results = wanted.max_traces()};
  ASSIGN_OR_RETURN(plan.lease, PlanLease(request, options_.max_lease_ns, "--att-max-lease"));
  plan.lease.mode = GpuMode::kThreadTrace;
  plan.lease.setting =
      wanted.mode() == v1::ThreadTrace::MODE_DEVICE ? "device mode" : "dispatch mode";
  for (const GpuChoice choice = ChooseGpus(request, /*only_of_agents=*/true);
       const v1::Gpu* gpu : choice.gpus) {
    ThreadTrace::Gpu& planned = plan.gpus[gpu->gpu_id()];
    ASSIGN_OR_RETURN(planned.terms.offer,
                     MakeOffer(request.config.trace(), *gpu, options_.packets));
    planned.leftover = LeftoverIn(*gpu, Leftover::Kind::kThreadTrace);
    planned.leftover.has_counters = !wanted.counters().empty();
    planned.check = std::bind_front(CheckRoomForTrace, *gpu, buffer_bytes, request.owner, options_);
    plan.lease.AddGpu(gpu->gpu_id(), gpu->index());
    plan.room_now.Update(planned.check());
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
  return std::make_unique<ThreadTrace>(std::move(plan), options_, holders_);
}

void TraceProvider::Diagnose(const v1::Node& node, std::span<const ProcessInfo>,
                             v1::Diagnosis& diagnosis) {
  v1::SessionConfig defaults;
  defaults.mutable_trace()->mutable_thread_trace();
  const absl::Status normalized = NormalizeThreadTrace(defaults);
  for (const v1::Gpu& gpu : node.gpus()) {
    const absl::StatusOr<abi::LeaseOffer> offer =
        MakeOffer(defaults.trace(), gpu, options_.packets);
    absl::Status status = normalized;
    status.Update(offer.status());
    AddAvailability("thread_trace", status, status.ok() ? DescribeSource(offer->source) : "",
                    diagnosis)
        .set_gpu_index(gpu.index());
  }
}

}  // namespace rocprofd::daemon

#include "daemon/sources/counters/counting_provider.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/sources/counters/device_counting.h"
#include "daemon/sources/counters/dispatch_counting.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kDefaultIntervalNs = 100 * kMillisecond;
constexpr uint64_t kMinIntervalNs = 10 * kMillisecond;
constexpr uint64_t kMaxIntervalNs = 60 * kSecond;
// A lease of whole GPUs also covers the start of their children.
constexpr uint64_t kChildrenStartNs = 45 * kSecond;

bool CountsWholeGpus(const v1::SessionConfig& config) {
  return config.trace().counting().mode() == v1::Counting::MODE_DEVICE;
}

absl::Status NormalizeForGpus(v1::SessionConfig& config) {
  v1::Counting& counting = *config.mutable_trace()->mutable_counting();
  if (counting.has_serialize_timeout_ns() || counting.max_dispatches() != 0 ||
      NamesKind(config, v1::KIND_DISPATCH_COUNTS)) {
    return absl::InvalidArgumentError(
        "device mode counts for whole GPUs; --pmc-serialize-timeout, --pmc-max-dispatches and "
        "dispatches' counts are for dispatch mode");
  }
  if (!counting.has_interval_ns()) counting.set_interval_ns(kDefaultIntervalNs);
  if (counting.interval_ns() < kMinIntervalNs || counting.interval_ns() > kMaxIntervalNs) {
    return absl::InvalidArgumentError(
        fmt::format("the counters' interval must be 10 ms to 60 s, not {}",
                    FormatDuration(counting.interval_ns())));
  }
  AddSourceKinds(config, {{v1::KIND_DEVICE_COUNTS}});
  if (!HasKernelFilter(config.trace())) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "device mode counts every kernel on a GPU; kernel filters are for dispatch mode");
}

absl::Status NormalizeForDispatches(v1::SessionConfig& config) {
  v1::Counting& counting = *config.mutable_trace()->mutable_counting();
  if (counting.has_interval_ns() || NamesKind(config, v1::KIND_DEVICE_COUNTS)) {
    return absl::InvalidArgumentError("an interval and GPUs' counts need --pmc-mode device");
  }
  counting.set_mode(v1::Counting::MODE_DISPATCH);
  if (!counting.has_serialize_timeout_ns()) {
    counting.set_serialize_timeout_ns(kDefaultSerializeTimeoutNs);
  }
  AddSourceKinds(config, {{v1::KIND_KERNEL_DISPATCH, v1::KIND_DISPATCH_COUNTS}});
  return CheckDispatchLimits(config.trace(), counting.serialize_timeout_ns());
}

absl::Status CheckIsAlone(const v1::Gpu& gpu, const Tenant& owner, bool may_share) {
  const bool is_shared = !may_share && std::ranges::count(GpusOfOtherTenants(owner), gpu.gpu_id());
  return is_shared ? SharedGpuError(gpu) : absl::OkStatus();
}

}  // namespace

absl::Status CountingProvider::Normalize(v1::SessionConfig& config) const {
  const v1::Trace& trace = config.trace();
  if (!trace.has_counting() && !NamesKind(config, v1::KIND_DISPATCH_COUNTS) &&
      !NamesKind(config, v1::KIND_DEVICE_COUNTS)) {
    return absl::OkStatus();
  }
  const v1::CounterRequest& request = trace.counting().request();
  if (request.names().empty() && request.groups().empty() && !request.roofline()) {
    return absl::InvalidArgumentError("name some counters; `rocprofctl counters` lists them");
  }
  if (trace.has_pc_sampling() || trace.has_thread_trace()) {
    return absl::InvalidArgumentError(
        "counters cannot overlap with PC sampling or thread trace on a GPU; use two sessions in "
        "turn");
  }
  v1::Counting& counting = *config.mutable_trace()->mutable_counting();
  if (!v1::Counting::Mode_IsValid(counting.mode())) {
    return absl::InvalidArgumentError(
        fmt::format("there is no counting mode {}", int{counting.mode()}));
  }
  if (!counting.has_turn_length()) counting.set_turn_length(1);
  if (counting.turn_length() == 0) {
    return absl::InvalidArgumentError("a group's turn must last at least 1 dispatch or interval");
  }
  return CountsWholeGpus(config) ? NormalizeForGpus(config) : NormalizeForDispatches(config);
}

absl::Status CountingProvider::AddNeeds(const v1::SessionConfig& config,
                                        SessionNeeds& needs) const {
  needs.lease = true;
  if (CountsWholeGpus(config) && config.trace().kinds_size() == 1) needs.agents = false;
  return absl::OkStatus();
}

// A session that has chosen no GPU does without those that have no counters. If it counts
// dispatches, it also does without other tenants' GPUs, which its programs will probably not use.
absl::StatusOr<std::vector<CountingProvider::Candidate>> CountingProvider::PlanGpus(
    const SourceRequest& request) {
  const bool is_whole = CountsWholeGpus(request.config);
  const GpuChoice choice = ChooseGpus(request, /*only_of_agents=*/!is_whole);
  if (choice.gpus.empty()) {
    return absl::FailedPreconditionError("there is no GPU to count on: " +
                                         request.node.no_gpu_reason());
  }
  std::vector<Candidate> candidates;
  for (const v1::Gpu* gpu : choice.gpus) {
    auto counting = catalogs_->Plan(*gpu, request.config.trace().counting());
    if (counting.ok()) {
      const absl::Status alone = CheckIsAlone(*gpu, request.owner, options_.on_shared_gpus);
      if (is_whole) RETURN_IF_ERROR(alone);
      if (!alone.ok()) counting = alone;
    }
    if (!choice.is_all_by_default) RETURN_IF_ERROR(counting.status());
    candidates.push_back({gpu, std::move(counting)});
  }
  if (std::ranges::none_of(candidates, [](const Candidate& one) { return one.counting.ok(); })) {
    return candidates.front().counting.status();
  }
  return candidates;
}

absl::StatusOr<std::unique_ptr<Source>> CountingProvider::Plan(const SourceRequest& request,
                                                               SessionNeeds&) {
  const v1::SessionConfig& config = request.config;
  const v1::Counting& counting = config.trace().counting();
  ASSIGN_OR_RETURN(LeaseRequest lease,
                   PlanLease(request, options_.max_lease_ns, "--counters-max-lease"));
  ASSIGN_OR_RETURN(const std::vector<Candidate> candidates, PlanGpus(request));
  auto output = std::make_unique<CountsOutput>(request.owner, options_, !CountsWholeGpus(config));
  std::vector<DeviceCounters::Gpu> usable;
  for (const auto& [gpu, plan] : candidates) {
    if (!plan.ok()) continue;
    lease.AddGpu(gpu->gpu_id(), gpu->index());
    output->AddGpu(*gpu, *plan);
    usable.push_back({*gpu, *plan});
  }

  if (CountsWholeGpus(config)) {
    lease.mode = GpuMode::kDeviceCounting;
    if (config.duration_ns() != 0) lease.duration_ns += kChildrenStartNs;
    const v1::ClockPair& now = request.node.clock();
    return std::make_unique<DeviceCounting>(
        DeviceCounters::Plan{std::move(lease), std::move(usable), counting.interval_ns(),
                             now.boottime_ns() + LeadNs(config, now)},
        std::move(output), options_, pool_);
  }

  lease.mode = GpuMode::kDispatchCounting;
  AgentLeaseSource::Plan plan{
      .config = config, .lease = std::move(lease), .max_results = counting.max_dispatches()};
  for (const auto& [gpu, its_plan] : candidates) {
    AgentLeaseSource::Gpu& planned = plan.gpus[gpu->gpu_id()];
    planned.terms.offer = {.max_wait_ns = counting.serialize_timeout_ns(),
                           .max_results = counting.max_dispatches(),
                           .gpu_id = gpu->gpu_id(),
                           .purpose = abi::LeaseOffer::Purpose::kCounters,
                           .serialize_all = 1};
    SetIterations(config.trace(), {1, UINT64_MAX}, planned.terms.offer);
    if (its_plan.ok()) planned.terms.counters = {*its_plan, &(*its_plan)->settings};
    planned.leftover = LeftoverIn(*gpu, Leftover::Kind::kCounters);
    planned.check = std::bind_front(CheckIsAlone, *gpu, request.owner, options_.on_shared_gpus);
    planned.left_out = its_plan.status();
  }
  return std::make_unique<DispatchCounting>(std::move(plan), std::move(output), options_,
                                            services_.loop, holders_);
}

void CountingProvider::Diagnose(const v1::Node& node, std::span<const ProcessInfo>,
                                v1::Diagnosis& diagnosis) {
  for (const v1::Gpu& gpu : node.gpus()) {
    AddAvailability("counters", counters::Catalog::BuiltIn(gpu.architecture()).status(),
                    "if ROCm has libhsa-amd-aqlprofile64", diagnosis)
        .set_gpu_index(gpu.index());
  }
}

uint64_t CountingProvider::Tick(uint64_t now_ns) {
  // The monitor must see what the pool has done, and the pool what the monitor has started.
  pool_.Tick(now_ns);
  const uint64_t due_ns = monitor_.Tick(now_ns);
  return std::min(due_ns, pool_.Tick(now_ns));
}

}  // namespace rocprofd::daemon

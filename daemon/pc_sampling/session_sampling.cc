#include "daemon/pc_sampling/session_sampling.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "daemon/node/gpu_processes.h"

namespace rocprofd::daemon {
namespace {

using v1::PcSampling;

constexpr uint64_t kRenewalPeriodNs = kSecond;
constexpr uint64_t kOrderLifeNs = 10 * kSecond;
constexpr uint64_t kTimeToStopNs = 3 * kSecond;
constexpr int kMaxProblems = 16;

// Whom and what a session would sample if it began now.
struct Targets {
  std::vector<const Producer*> agents;
  bool all_have_agents = true;
  std::vector<const v1::Gpu*> gpus;
};

Targets FindTargets(const SessionSampling::Request& request, const Producers& producers) {
  Targets targets;
  std::set<uint32_t> used;
  for (const Producer& producer : producers.all()) {
    const v1::Process process = producer.Describe();
    if (!request.selector.Matches(producer.identity(), process, producer.tag())) continue;
    targets.agents.push_back(&producer);
    used.insert(process.gpu_ids().begin(), process.gpu_ids().end());
  }
  for (const ProcessIdentity& identity : producers.WithoutAgent()) {
    const v1::Process process = DescribeWithoutAgent(identity);
    if (!request.selector.Matches(identity, process, "")) continue;
    targets.all_have_agents = false;
    used.insert(process.gpu_ids().begin(), process.gpu_ids().end());
  }
  const bool others_may_join = request.config.selector().pids().empty() || used.empty();
  for (const v1::Gpu& gpu : request.node.gpus()) {
    if (request.selector.KeepsGpu(gpu.gpu_id()) &&
        (others_may_join || used.contains(gpu.gpu_id()))) {
      targets.gpus.push_back(&gpu);
    }
  }
  return targets;
}

absl::Status CheckMethod(SamplingMethod method, const Targets& targets, SamplingSources& sources) {
  for (const v1::Gpu* gpu : targets.gpus) {
    const absl::Status status = sources.Check(method, *gpu, targets.agents);
    if (status.ok()) continue;
    return absl::FailedPreconditionError(fmt::format("{} cannot sample GPU {}: {}", NameOf(method),
                                                     gpu->index(), MessageOf(status)));
  }
  return absl::OkStatus();
}

absl::StatusOr<SamplingMethod> ChooseMethod(const Targets& targets, SamplingSources& sources) {
  std::vector<SamplingMethod> methods(std::begin(sources.kMethods), std::end(sources.kMethods));
  // Registers serve any process. Only a running agent can say whether KFD sampling serves its own.
  if (targets.agents.empty() || !targets.all_have_agents) {
    methods = {PcSampling::METHOD_DEBUGFS, PcSampling::METHOD_PCI_BAR,
               PcSampling::METHOD_HOST_TRAP};
  }
  std::string reasons;
  for (const SamplingMethod method : methods) {
    const absl::Status status = CheckMethod(method, targets, sources);
    if (status.ok()) return method;
    reasons += ". " + MessageOf(status);
  }
  return absl::FailedPreconditionError("no source of PC samples is available" + reasons);
}

GpuMode ModeOf(SamplingMethod method) {
  if (IsKfdMethod(method)) return GpuMode::kKfdSampling;
  return method == PcSampling::METHOD_PCI_BAR ? GpuMode::kBarRegisters : GpuMode::kWaveRegisters;
}

}  // namespace

absl::StatusOr<std::unique_ptr<SessionSampling>> SessionSampling::Plan(const Request& request,
                                                                       const Producers& producers,
                                                                       SamplingSources& sources,
                                                                       GpuLeases& leases) {
  const v1::SessionConfig& config = request.config;
  const Targets targets = FindTargets(request, producers);
  if (targets.gpus.empty()) {
    const std::string& reason = request.node.no_gpu_reason();
    return absl::FailedPreconditionError("there is no GPU to sample: " +
                                         (reason.empty() ? "the processes use others" : reason));
  }
  auto sampling = std::make_unique<SessionSampling>();
  PcSampling& setting = *sampling->account_.mutable_setting() = config.trace().pc_sampling();
  if (setting.method() != PcSampling::METHOD_UNSPECIFIED) {
    RETURN_IF_ERROR(CheckMethod(setting.method(), targets, sources));
  } else {
    ASSIGN_OR_RETURN(const SamplingMethod best, ChooseMethod(targets, sources));
    setting.set_method(best);
    FillInInterval(setting);
  }

  const v1::ClockPair& now = request.node.clock();
  const uint64_t lead_ns =
      config.delay_ns() + std::max(config.start_unix_ns(), now.unix_ns()) - now.unix_ns();
  LeaseRequest lease{
      .mode = ModeOf(setting.method()),
      .setting = IsKfdMethod(setting.method()) ? Describe(setting) : "",
      .owner_uid = request.owner.uid,
      .session_id = request.session_id,
      .duration_ns = config.duration_ns() == 0 ? 0 : lead_ns + config.duration_ns() + kTimeToStopNs,
      .wait = config.wait_for_lease()};
  for (const v1::Gpu* gpu : targets.gpus) {
    lease.gpu_ids.push_back(gpu->gpu_id());
    sampling->gpus_.emplace_back(gpu->gpu_id(), sampling->reads_registers()
                                                    ? sources.SamplerOf(setting.method(), *gpu)
                                                    : nullptr);
  }
  // A lease does not record its owner's container, so only the host's users are told who holds it.
  auto is_visible = [&](const LeaseRequest& holder) {
    return request.owner.Sees({.uid = holder.owner_uid});
  };
  ASSIGN_OR_RETURN(sampling->lease_, leases.Acquire(lease, now.boottime_ns(), is_visible));
  return sampling;
}

void SessionSampling::Begin(uint64_t now_ns, abi::Probes& probes) {
  probes.code_request = now_ns;
  // Another session's host traps are not this one's.
  if (reads_registers()) probes.kinds &= ~abi::KindBit(ROCPROFD_KIND_PC_SAMPLE);
  RenewOrders(now_ns, probes);
  for (SampledGpu& gpu : gpus_) {
    if (gpu.sampler != nullptr) gpu.subscription.emplace(gpu.sampler);
  }
}

void SessionSampling::Drain(Deliver deliver) {
  for (SampledGpu& gpu : gpus_) {
    if (!gpu.subscription) continue;
    const absl::StatusOr<WaveSampler::Sweeps> sweeps = gpu.subscription->Take();
    if (!sweeps.ok()) {
      AddProblem(fmt::format("GPU {} was not sampled all the time: {}.", gpu.gpu_id,
                             MessageOf(sweeps.status())));
      continue;
    }
    for (const auto& sweep : *sweeps) {
      account_.set_slots_read(account_.slots_read() + sweep->slots_read);
      account_.set_unattributed(account_.unattributed() + sweep->unattributed);
      gpu.found_owners |= sweep->found_owners;
      gpu.found_ownerless_waves |= sweep->unattributed != 0;
      for (const Sweep::Sample& sample : sweep->samples) {
        deliver(*sweep->owners.at(sample.pasid),
                {.record = {.size = sizeof(rocprofd_pc_sample_t),
                            .kind = ROCPROFD_KIND_PC_SAMPLE,
                            .operation = static_cast<uint16_t>(account_.setting().method()),
                            .start_ns = sample.time_ns,
                            .end_ns = sample.time_ns},
                 .pc = sample.wave.pc,
                 .exec_mask = sample.wave.exec_mask,
                 .gpu_id = gpu.gpu_id,
                 .hardware_id = sample.wave.hardware_id,
                 .xcc = static_cast<uint8_t>(sample.xcc)});
      }
    }
  }
}

void SessionSampling::End() {
  for (const SampledGpu& gpu : gpus_) {
    if (gpu.found_owners || !gpu.found_ownerless_waves) continue;
    AddProblem(fmt::format(
        "GPU {} ran waves, but its table of VMIDs (the ATC's) had no valid entry, so none could be "
        "given to a process; use --pc-sampling-method host_trap.",
        gpu.gpu_id));
  }
  gpus_.clear();
  lease_ = nullptr;
}

bool SessionSampling::RenewOrders(uint64_t now_ns, abi::Probes& probes) {
  if (reads_registers() || now_ns < next_renewal_ns_) return false;
  next_renewal_ns_ = now_ns + kRenewalPeriodNs;
  for (const SampledGpu& gpu : gpus_) {
    probes.Add({.gpu_id = gpu.gpu_id,
                .method = static_cast<uint32_t>(account_.setting().method()),
                .interval = account_.setting().interval(),
                .until_ns = now_ns + kOrderLifeNs});
  }
  return true;
}

void SessionSampling::CheckAgent(const Producer& producer) {
  if (reads_registers()) return;
  const abi::SamplingState state =
      producer.sampling_state_untrusted().value_or(abi::SamplingState());
  if (failures_seen_.try_emplace(producer.key(), state.failures).first->second == state.failures) {
    return;
  }
  AddProblem(fmt::format("Process {} was not sampled all the time: {}.", producer.identity().id.pid,
                         ValidUtf8(abi::GetText(state.last_failure))));
}

void SessionSampling::AddProblem(const std::string& problem) {
  if (account_.problems_size() < kMaxProblems &&
      std::ranges::count(account_.problems(), problem) == 0) {
    account_.add_problems(problem);
  }
}

}  // namespace rocprofd::daemon

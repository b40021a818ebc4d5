#include "daemon/sources/pc_sampling/sampling_provider.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "counters/blocks.h"
#include "daemon/sources/pc_sampling/pc_sampling.h"

namespace rocprofd::daemon {
namespace {

using v1::PcSampling;

// The best method comes first.
constexpr SamplingMethod kMethods[] = {PcSampling::METHOD_STOCHASTIC, PcSampling::METHOD_HOST_TRAP,
                                       PcSampling::METHOD_DEBUGFS, PcSampling::METHOD_PCI_BAR};
constexpr uint64_t kTimeToStopNs = 3 * kSecond;

// The PCI ids of the virtual functions of the MI210, MI300X, MI308X, MI325X, MI300X HF, MI350X and
// MI355X. A guest has nothing else to tell them by.
constexpr uint32_t kVirtualFunctionIds[] = {0x7410, 0x74b5, 0x74b6, 0x74b9, 0x74bd, 0x75b0, 0x75b3};

bool IsVirtualFunction(const v1::Gpu& gpu) {
  return std::ranges::count(kVirtualFunctionIds, counters::PropertyOf(gpu, "device_id")) != 0;
}

WaveLayout LayoutOf(const v1::Gpu& gpu) {
  auto property = [&](const char* name) -> uint32_t { return counters::PropertyOf(gpu, name); };
  WaveLayout layout{.gfx_version = property("gfx_target_version"),
                    .xccs = std::max(property("num_xcc"), 1U),
                    .arrays_per_engine = property("simd_arrays_per_engine"),
                    .cus_per_array = property("cu_per_simd_array"),
                    .waves_per_simd = property("max_waves_per_simd")};
  layout.engines_per_xcc =
      property("array_count") / std::max(layout.arrays_per_engine, 1U) / layout.xccs;
  // A partition's number takes the place of the PCI function.
  const uint32_t location = property("location_id");
  const uint32_t partition = layout.is_mi300_family() ? location & 7 : 0;
  layout.first_xcc = partition * layout.xccs;
  layout.pci_address =
      fmt::format("{:04x}:{:02x}:{:02x}.{}", property("domain"), location >> 8 & 0xff,
                  location >> 3 & 0x1f, (location & 7) - partition);
  return layout;
}

absl::Status CheckKfdSupport(SamplingMethod method, const v1::Gpu& gpu) {
  const std::string& name = gpu.architecture();
  if (name == "gfx942" || name == "gfx950") return absl::OkStatus();
  if (method == PcSampling::METHOD_STOCHASTIC) {
    return absl::UnimplementedError(name + " lacks it; it takes gfx942 or gfx950");
  }
  if (name == "gfx90a" || name == "gfx1200" || name == "gfx1201") return absl::OkStatus();
  return absl::UnimplementedError(name + " lacks it; it takes gfx90a, gfx942, gfx950 or gfx12");
}

// Returns the GPUs that the session would sample if it began now.
std::vector<const v1::Gpu*> GpusToSample(const SourceRequest& request) {
  std::set<uint32_t> used;
  for (const ProcessInfo& process : request.processes)
    used.insert(process.description.gpu_ids().begin(), process.description.gpu_ids().end());
  const bool others_may_join = request.config.selector().pids().empty() || used.empty();
  std::vector<const v1::Gpu*> gpus;
  for (const v1::Gpu& gpu : request.node.gpus()) {
    if (request.selector.KeepsGpu(gpu.gpu_id()) && (others_may_join || used.contains(gpu.gpu_id())))
      gpus.push_back(&gpu);
  }
  return gpus;
}

GpuMode ModeOf(SamplingMethod method) {
  if (IsKfdMethod(method)) return GpuMode::kKfdSampling;
  return method == PcSampling::METHOD_PCI_BAR ? GpuMode::kBarRegisters : GpuMode::kWaveRegisters;
}

// Sampling by registers reads the code of a process without an agent from outside.
bool NeedsAgents(const v1::Trace& trace, SamplingMethod method) {
  return IsKfdMethod(method) || !AsksOnlyForSamples(trace);
}

}  // namespace

absl::Status SamplingProvider::AddNeeds(const v1::SessionConfig& config,
                                        SessionNeeds& needs) const {
  needs.agents = NeedsAgents(config.trace(), config.trace().pc_sampling().method());
  needs.lease = true;
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Source>> SamplingProvider::Plan(const SourceRequest& request,
                                                               SessionNeeds& needs) {
  const v1::SessionConfig& config = request.config;
  const std::vector<const v1::Gpu*> gpus = GpusToSample(request);
  if (gpus.empty()) {
    const std::string& reason = request.node.no_gpu_reason();
    return absl::FailedPreconditionError("there is no GPU to sample: " +
                                         (reason.empty() ? "the processes use others" : reason));
  }
  PcSampling setting = config.trace().pc_sampling();
  if (setting.method() != PcSampling::METHOD_UNSPECIFIED) {
    RETURN_IF_ERROR(CheckAll(setting.method(), gpus, request.processes));
  } else {
    ASSIGN_OR_RETURN(const SamplingMethod best, Choose(gpus, request.processes));
    setting.set_method(best);
    FillInInterval(setting);
  }
  needs.agents = NeedsAgents(config.trace(), setting.method());

  const uint64_t lead_ns = LeadNs(config, request.node.clock());
  LeaseRequest lease{
      .mode = ModeOf(setting.method()),
      .setting = IsKfdMethod(setting.method()) ? Describe(setting) : "",
      .owner = request.owner,
      .session_id = request.session_id,
      .duration_ns = config.duration_ns() == 0 ? 0 : lead_ns + config.duration_ns() + kTimeToStopNs,
      .wait = config.wait_for_lease()};
  std::vector<std::shared_ptr<WaveSampler>> samplers;
  for (const v1::Gpu* gpu : gpus) {
    lease.AddGpu(gpu->gpu_id(), gpu->index());
    if (!IsKfdMethod(setting.method())) samplers.push_back(SamplerOf(setting.method(), *gpu));
  }
  return std::make_unique<SamplingSource>(setting, std::move(lease), samplers, leases_);
}

absl::StatusOr<SamplingMethod> SamplingProvider::Choose(std::span<const v1::Gpu* const> gpus,
                                                        std::span<const ProcessInfo> processes) {
  std::vector<SamplingMethod> methods(std::begin(kMethods), std::end(kMethods));
  // Registers serve any process. Only a running agent can say whether KFD sampling serves its own.
  if (processes.empty() || !std::ranges::all_of(processes, &ProcessInfo::is_connected)) {
    methods = {PcSampling::METHOD_DEBUGFS, PcSampling::METHOD_PCI_BAR,
               PcSampling::METHOD_HOST_TRAP};
  }
  std::string reasons;
  for (const SamplingMethod method : methods) {
    const absl::Status status = CheckAll(method, gpus, processes);
    if (status.ok()) return method;
    reasons += ". " + MessageOf(status);
  }
  return absl::FailedPreconditionError("no source of PC samples is available" + reasons);
}

absl::Status SamplingProvider::CheckAll(SamplingMethod method, std::span<const v1::Gpu* const> gpus,
                                        std::span<const ProcessInfo> processes) {
  for (const v1::Gpu* gpu : gpus) {
    const absl::Status status = Check(method, *gpu, processes);
    if (status.ok()) continue;
    return absl::FailedPreconditionError(fmt::format("{} cannot sample GPU {}: {}", NameOf(method),
                                                     gpu->index(), MessageOf(status)));
  }
  return absl::OkStatus();
}

absl::Status SamplingProvider::Check(SamplingMethod method, const v1::Gpu& gpu,
                                     std::span<const ProcessInfo> processes) {
  if (method == PcSampling::METHOD_PCI_BAR && !options_.allow_bar_sampling) {
    return absl::FailedPreconditionError(
        "it races the driver, so the operator must start rocprofd with --allow-bar-sampling");
  }
  if (!IsKfdMethod(method)) {
    if (IsVirtualFunction(gpu) && !options_.allow_vf_sampling) {
      return absl::FailedPreconditionError(
          "it is a virtual function, whose registers are reached through firmware that others "
          "share, so the operator must start rocprofd with --allow-vf-sampling");
    }
    RETURN_IF_ERROR(SamplerOf(method, gpu)->CheckDeadline());
    const auto check = method == PcSampling::METHOD_PCI_BAR ? CheckBarSource : CheckDebugfsSource;
    return check(LayoutOf(gpu));
  }
  RETURN_IF_ERROR(CheckKfdSupport(method, gpu));
  if (!options_.allow_kfd_sampling) {
    return absl::FailedPreconditionError(
        "it is a beta that can freeze a GPU, so the operator must start rocprofd with "
        "--allow-kfd-sampling");
  }
  for (const ProcessInfo& process : processes) {
    if (!process.is_connected) continue;
    const std::optional<abi::SamplingState>& state = process.sampling_untrusted;
    // An agent that has only just connected has yet to list its methods. If it lacks this one, the
    // session reports that.
    if (process.description.reason().empty() && (!state || (state->methods >> method & 1)))
      continue;
    return absl::FailedPreconditionError(fmt::format(
        "process {} cannot use it: {}", process.identity->id.pid,
        state ? ValidUtf8(abi::GetText(state->why_no_more_methods)) : "its agent is passive"));
  }
  return absl::OkStatus();
}

std::shared_ptr<WaveSampler> SamplingProvider::SamplerOf(SamplingMethod method,
                                                         const v1::Gpu& gpu) {
  const std::lock_guard lock(mutex_);
  std::shared_ptr<WaveSampler>& sampler = samplers_[{gpu.gpu_id(), method}];
  if (sampler != nullptr) return sampler;
  const WaveLayout layout = LayoutOf(gpu);
  const auto open = method == PcSampling::METHOD_PCI_BAR ? OpenBarSource : OpenDebugfsSource;
  return sampler = std::make_shared<WaveSampler>(
             gpu.gpu_id(), layout,
             [=, state_dir = options_.state_dir] { return open(layout, state_dir); },
             options_.sampling_cpu_percent / 100);
}

void SamplingProvider::Diagnose(const v1::Node& node, std::span<const ProcessInfo> processes,
                                v1::Diagnosis& diagnosis) {
  const bool has_agents = std::ranges::any_of(processes, &ProcessInfo::is_connected);
  for (const v1::Gpu& gpu : node.gpus()) {
    for (const SamplingMethod method : kMethods) {
      const char* detail =
          IsKfdMethod(method) && !has_agents
              ? "allowed; whether runtime and driver have it shows once a program runs"
              : "";
      AddAvailability("pc_sampling." + NameOf(method), Check(method, gpu, processes), detail,
                      diagnosis)
          .set_gpu_index(gpu.index());
    }
  }
}

}  // namespace rocprofd::daemon

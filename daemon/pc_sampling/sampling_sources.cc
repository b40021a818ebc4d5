#include "daemon/pc_sampling/sampling_sources.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rocprofd::daemon {
namespace {

using v1::PcSampling;

// Of the MI210, MI300X, MI308X, MI325X, MI300X HF, MI350X and MI355X. A guest has nothing else to
// tell them by.
constexpr uint32_t kVirtualFunctionIds[] = {0x7410, 0x74b5, 0x74b6, 0x74b9, 0x74bd, 0x75b0, 0x75b3};

uint32_t PropertyOf(const v1::Gpu& gpu, const char* name) {
  const auto found = gpu.properties().find(name);
  return found == gpu.properties().end() ? 0 : found->second;
}

bool IsVirtualFunction(const v1::Gpu& gpu) {
  return std::ranges::count(kVirtualFunctionIds, PropertyOf(gpu, "device_id")) != 0;
}

WaveLayout LayoutOf(const v1::Gpu& gpu) {
  auto property = [&](const char* name) { return PropertyOf(gpu, name); };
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

}  // namespace

absl::Status SamplingSources::Check(SamplingMethod method, const v1::Gpu& gpu,
                                    std::span<const Producer* const> agents) {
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
  for (const Producer* agent : agents) {
    const std::optional<abi::SamplingState>& state = agent->sampling_state_untrusted();
    // One that has only just connected has yet to say. If it cannot, its session will.
    if (!agent->passive() && (!state || (state->methods >> method & 1))) continue;
    return absl::FailedPreconditionError(fmt::format(
        "process {} cannot use it: {}", agent->identity().id.pid,
        state ? ValidUtf8(abi::GetText(state->why_no_more_methods)) : "its agent is passive"));
  }
  return absl::OkStatus();
}

std::shared_ptr<WaveSampler> SamplingSources::SamplerOf(SamplingMethod method, const v1::Gpu& gpu) {
  std::shared_ptr<WaveSampler>& sampler = samplers_[{gpu.gpu_id(), method}];
  if (sampler != nullptr) return sampler;
  const WaveLayout layout = LayoutOf(gpu);
  const auto open = method == PcSampling::METHOD_PCI_BAR ? OpenBarSource : OpenDebugfsSource;
  return sampler = std::make_shared<WaveSampler>(
             gpu.gpu_id(), layout,
             [=, state_dir = options_.state_dir] { return open(layout, state_dir); },
             options_.sampling_cpu_percent / 100);
}

void SamplingSources::Diagnose(const v1::Node& node, std::span<const Producer* const> agents,
                               v1::Diagnosis& diagnosis) {
  for (const v1::Gpu& gpu : node.gpus()) {
    for (const SamplingMethod method : kMethods) {
      const absl::Status status = Check(method, gpu, agents);
      v1::Check& check = *diagnosis.add_checks();
      check.set_name("pc_sampling." + NameOf(method));
      check.set_gpu_index(gpu.index());
      check.set_result(status.ok() ? v1::Check::RESULT_OK : v1::Check::RESULT_UNAVAILABLE);
      check.set_detail(MessageOf(status));
      if (status.ok() && IsKfdMethod(method) && agents.empty()) {
        check.set_detail("allowed; whether runtime and driver have it shows once a program runs");
      }
    }
  }
}

}  // namespace rocprofd::daemon

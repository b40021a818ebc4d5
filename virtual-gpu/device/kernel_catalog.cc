#include "virtual-gpu/device/kernel_catalog.h"

#include <cinttypes>
#include <utility>

#include "virtual-gpu/device/code_object.h"
#include "virtual-gpu/device/dispatch_log.h"
#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {
namespace {

constexpr KernelTime kDefaultTime = {.fixed_ns = 10'000};

}  // namespace

KernelCatalog::KernelCatalog(const Node& node, std::vector<KernelTimeRule> times,
                             const std::vector<RendezvousRule>& rendezvous,
                             std::vector<PcWeightsRule> pc_weights, std::vector<CountsRule> counts)
    : times_(std::move(times)), pc_weights_(std::move(pc_weights)), counts_(std::move(counts)) {
  for (const RendezvousRule& rule : rendezvous) rendezvous_.emplace_back(node, rule);
}

std::shared_ptr<const Kernel> KernelCatalog::Find(uint64_t kernel_object, const GpuMemory& memory) {
  memory.At<KernelDescriptor>(kernel_object, "a kernel object");  // Faults unless this GPU has it.
  std::shared_ptr<const Kernel>& kernel = kernels_[kernel_object];
  if (!kernel) kernel = std::make_shared<Kernel>(Identify(kernel_object, memory));
  return kernel;
}

Kernel KernelCatalog::Identify(uint64_t kernel_object, const GpuMemory& memory) {
  const auto& descriptor = memory.At<KernelDescriptor>(kernel_object, "a kernel object");
  const Allocation& allocation = *memory.Find(kernel_object, sizeof descriptor);
  const uint64_t entry = kernel_object + descriptor.entry_offset;
  const auto symbol =
      FindKernelSymbol(memory.Bytes(allocation.gpu_address, allocation.size, "code"),
                       kernel_object - allocation.gpu_address);
  if (!symbol) {
    const auto shader = FindBlitShader(descriptor);
    if (!shader) Fault("kernel object %#" PRIx64 " is in no loaded code object", kernel_object);
    return {.name = std::string(shader->name),
            .quoted_name = QuoteJson(shader->name),
            .internal = true,
            .emulation = shader->emulation,
            .pcs = {.entry = entry}};
  }

  const std::string& name = symbol->name;
  Kernel kernel = {.name = name,
                   .quoted_name = QuoteJson(name),
                   .kernarg_bytes = descriptor.kernarg_bytes,
                   .emulation = FindHipKernel(name)};
  kernel.pcs = PcDistribution::Of(name, entry, memory.Bytes(entry, symbol->code_bytes, "code"),
                                  PcWeightsOf(name));
  kernel.time = TimeOf(kernel);
  for (const auto& [pattern, counts] : counts_) {
    if (pattern.Matches(name))
      kernel.counts.insert(kernel.counts.end(), counts.begin(), counts.end());
  }
  for (Rendezvous& rendezvous : rendezvous_) {
    if (!kernel.rendezvous && rendezvous.pattern().Matches(name)) kernel.rendezvous = &rendezvous;
  }
  return kernel;
}

std::span<const PcWeight> KernelCatalog::PcWeightsOf(const std::string& name) const {
  for (const auto& [pattern, weights] : pc_weights_) {
    if (pattern.Matches(name)) return weights;
  }
  return {};
}

KernelTime KernelCatalog::TimeOf(const Kernel& kernel) const {
  KernelTime fallback = kDefaultTime;
  for (const auto& [pattern, time] : times_) {
    if (!pattern) {
      fallback = time;
    } else if (pattern->Matches(kernel.name)) {
      return time;
    }
  }
  // HIP's own kernels take as long as their work, so that "forever" does not hang a memset.
  return kernel.emulation ? KernelTime() : fallback;
}

}  // namespace rocprofd::vgpu

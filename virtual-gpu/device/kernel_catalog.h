// Finds out, once per kernel, what it is and which rules apply to it. Like an instruction cache, it
// has to be invalidated when code is loaded, and the runtime does that. The Device owns it, for the
// engine's thread.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "virtual-gpu/counters/counts_rule.h"
#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/rendezvous.h"
#include "virtual-gpu/device/runtime_kernels.h"
#include "virtual-gpu/node/kernel_rules.h"
#include "virtual-gpu/node/node.h"
#include "virtual-gpu/waves/pc_distribution.h"

namespace rocprofd::vgpu {

// All that the device needs in order to run one kernel.
struct Kernel {
  std::string name;
  std::string quoted_name;  // As JSON.
  bool internal = false;    // One of ROCr's blit shaders.
  uint32_t kernarg_bytes = 0;
  KernelTime time;
  KernelEmulation emulation = nullptr;
  Rendezvous* rendezvous = nullptr;
  PcDistribution pcs;
  std::vector<PlantedCount> counts;  // From all matching rules. An event's first count wins.
};

class KernelCatalog {
 public:
  KernelCatalog(const Node& node, std::vector<KernelTimeRule> times,
                const std::vector<RendezvousRule>& rendezvous,
                std::vector<PcWeightsRule> pc_weights, std::vector<CountsRule> counts);

  std::shared_ptr<const Kernel> Find(uint64_t kernel_object, const GpuMemory& memory);
  void Invalidate() { kernels_.clear(); }

 private:
  Kernel Identify(uint64_t kernel_object, const GpuMemory& memory);
  std::span<const PcWeight> PcWeightsOf(const std::string& name) const;
  KernelTime TimeOf(const Kernel& kernel) const;

  std::vector<KernelTimeRule> times_;
  std::vector<PcWeightsRule> pc_weights_;
  std::vector<CountsRule> counts_;
  std::deque<Rendezvous> rendezvous_;
  std::unordered_map<uint64_t, std::shared_ptr<const Kernel>> kernels_;
};

}  // namespace rocprofd::vgpu

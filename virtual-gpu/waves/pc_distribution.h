// Where a kernel's waves are found. Plain data, since it is shared between processes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "virtual-gpu/node/kernel_rules.h"

namespace rocprofd::vgpu {

struct PcDistribution {
  // Without `weights`, it spreads evenly over instructions from all through `code`. Faults if a
  // weight's offset is not the start of an instruction.
  static PcDistribution Of(const std::string& kernel, uint64_t entry,
                           std::span<const std::byte> code, std::span<const PcWeight> weights);

  uint64_t Draw(uint64_t random) const;

  uint64_t entry = 0;
  uint32_t count = 0;
  uint32_t total_weight = 0;
  std::array<PcWeight, kMaxPcWeights> places = {};
};

}  // namespace rocprofd::vgpu

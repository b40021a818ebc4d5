// The value of --counts, which says what a kernel makes the hardware count. The launcher parses it
// to report mistakes, and the preload to obey it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "virtual-gpu/node/kernel_rules.h"

namespace rocprofd::vgpu {

// EVENT:N, EVENT:N/wave or EVENT:N+place
struct PlantedCount {
  enum class Spread {
    kEven,     // N in all, shared out among the block's instances.
    kPerWave,  // N for each wave of the dispatch, shared out likewise.
    kByPlace,  // Each instance counts N + 10000 x its XCC + 100 x its number + its engine.
  };

  std::string event;
  uint64_t value = 0;
  Spread spread = Spread::kEven;
};

// REGEX=COUNT,...
struct CountsRule {
  // Throws std::invalid_argument.
  static CountsRule Parse(std::string_view text);

  NamePattern pattern;
  std::vector<PlantedCount> counts;
};

}  // namespace rocprofd::vgpu

// The values of --kernel-event. The launcher parses them to report mistakes, and the preload to
// obey them. The parser throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <string_view>

#include "virtual-gpu/node/kernel_rules.h"

namespace rocprofd::vgpu {

// What happens when a kernel is about to start.
struct KernelEvent {
  enum class Type {
    kScratch,
    kAccess,
    kIllegalInstruction,
    kApertureViolation,
    kTrap,
    kEvict,
    kPageFault,
    kPageStorm,
    kUnmap,
    kThrottle,
    kReset,
  };

  Type type;
  uint64_t duration_ns = 0;
};

// REGEX=EVENT[:TIME]
struct KernelEventRule {
  static KernelEventRule Parse(std::string_view text);

  NamePattern pattern;
  KernelEvent event;
};

}  // namespace rocprofd::vgpu
